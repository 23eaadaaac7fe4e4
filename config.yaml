# yaml-language-server: $schema=workflow/schemas/config.schema.yaml
# The workflow's defaults. Your own config file needs only the keys that you change.
version: 1

# Where the results go. `entroseg run` and `entroseg reproduce` set it with -o.
output: results

# Image files, folders and sample sheets. With none here or under `experiments`, the workflow
# reproduces the papers.
samples: []

batch:
  shared_model: false     # fit one model across all samples, so that labels mean the same in each
  stack_folders: false    # take the files of each folder as the slices or bands of one image
  change: false           # compare the dates on each grid: from-to tables and maps
  memory: null            # each job's budget, such as 2G; null sizes it from the image's header
  job_megapixels: 128     # a larger image is labelled by several jobs

# The next three sections hold for every sample. A sheet's column of the same name overrides them.
inputs:
  mask: null              # pixels count where this image is not 0, or inside these polygons
  mask_exclude: null      # the mask's values to leave out in place of 0, such as [3, 8, 9, 10]
  truth: null             # a label map, polygons or points to score against
  truth_ignore: null      # the truth's value for "unlabelled", such as 255
  zones: null             # training zones: a label map in which 0 is unlabelled, or shapes
  zones_frame: null       # the frame of a film that one flat map of zones was drawn on
  model: null             # a saved model.json, to apply in place of fitting
  trained_on: null        # the zones that it learnt from: kept, and not scored
  legend: null            # an edited copy of classes.csv: names, colours and merges
  class_field: null       # the field of a vector file that holds the class
  truth_field: null       # the truth's field, if it is another
  zones_layer: null       # the layers, in a GeoPackage that has several
  truth_layer: null
  mask_layer: null
  bands: null             # by name or counted from 1, such as [B4, B3, B2] or [4, 3, 2]
  subimage: null          # one page, scene, series or variable; the default is each of them
  frame: null             # one time point, or else a slice, counted from 1
  axes: null              # a letter for each stored axis, such as CYX
  nodata: null            # a value that marks missing pixels
  spacing: null           # the pixel's size along each axis, such as [2, 0.5, 0.5]
  unit: null              # of the spacing, such as mm
  mosaic: null            # true if the images are the tiles of one map

segmentation:
  classes: auto           # or a number
  detail: 1.0             # above 1, finer distinctions become classes; below 1, only coarser ones
  beta: null              # the weight of the neighbours; null estimates it
  fuzziness: null         # lambda, which divides the pixels' evidence; null estimates it
  class_model: auto       # gaussian, histogram
  scale: auto             # linear, log
  shading: auto           # on, off
  texture: auto           # on, off
  fill: auto              # off
  adapt: auto             # on or off: whether a model follows each image's exposure and pixel size
  solver: mean-field      # anneal, icm, relaxation, hmrf-fcm
  rule: description       # or entropy-kl, the published rule with the two thresholds below
  initial_classes: 1      # where the search for the number of classes starts
  split_threshold: 1.0
  merge_threshold: 1.0
  stop: converged        # or entropy: the solver ends once the entropies have settled
  max_iterations: 100
  tile_size: null         # null is 512 in 2-D and 64 in 3-D
  seed: 0

extras:
  min_size: null          # of a region: in pixels, or such as 0.5ha, 200um2 or 30mm3
  regions: false          # a table and a map of the regions
  split: null             # the class whose touching objects become separate regions
  polygons: false         # the regions as a GeoPackage
  bitonal: false          # the page in black and white, for OCR
  bias_field: false       # the bias field and the corrected image
  memberships: false
  fractions: false
  uncertainty: false
  search_figure: false    # the search for the number of classes
  studies: []             # filters, schedules: compare them by entropy on each image

# Methods compared by entropy on your images. Each image gets each noise and filter, and then each
# threshold with each schedule, and each rule. An entry is `none`, a word, or its command's options.
experiments:
  images: []              # files, folders and sample sheets, read as `inputs` says
  seed: 0
  noises: [none]          # entroseg noise: {gaussian: 20}, {speckle: 4}, {impulse: 0.05}
  filters: [none, median5, nagao]                       # entroseg filter
  thresholds: [otsu]                                    # entroseg threshold: a method or a level
  schedules: [none, icm, {temperature: 4, decay: 0.9}]  # entroseg anneal; {stop: entropy} too
  rules: [description, entropy-kl]                      # entroseg classes: a rule or a count

# The papers' experiments.
# Their scenes are described in data/scenes/.
papers:
  seed: 0
  filters: [median3, median5, mean, open_close, nagao]    # the paper's five must stay
  text:                   # Maitre's Table 1. This scene was chosen knowing the table.
    height: 120           # of the font, in pixels
    blur: 1.5
    ink: 85
    paper: 215
    noise: 35
    threshold: 147        # the paper's sigma
    seeds: 20             # how many draws of the noise
    other_scenes: 24      # how many other fonts, blurs and papers are fitted to the first row
  annealing:              # Maitre's Figures 4 to 8
    beta: 1.0
    temperatures: [1, 4, 20]    # T; the paper's 4 and 20 must stay
    decays: [0.8, 0.9, 0.95]    # p; the paper's 0.8 and 0.9 must stay
    sweeps: 130
    zones: 12             # training squares per class
  entropy_kl:             # Zhao's Figures 1 to 3. The paper gives none of these values.
    beta: 1.0
    fuzziness: 2.0        # lambda
    initial_classes: 2
    max_classes: 12       # where splitting stops
    split_thresholds: [0.3, 1, 3, 10, 30, 100, 300, 1000]   # the theta_e tried on each scene
    merge_thresholds: [0.1, 0.3, 0.5, 1, 2, 3, 5, 10, 30]   # the theta_d tried on each scene
  starts:                 # does the mosaic's class count depend on the start?
    seeds: 20
    counts: [1, 2, 3, 5, 8]
