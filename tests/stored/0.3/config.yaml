version: 1
output: results
samples:
- samples.csv
batch:
  shared_model: false
  stack_folders: false
  change: false
  memory: null
  job_megapixels: 128
inputs:
  mask: null
  mask_exclude: null
  truth: null
  truth_ignore: null
  zones: null
  zones_frame: null
  model: null
  trained_on: null
  legend: null
  class_field: null
  truth_field: null
  zones_layer: null
  truth_layer: null
  mask_layer: null
  bands: null
  subimage: null
  frame: null
  axes: null
  nodata: null
  spacing: null
  unit: null
  mosaic: null
segmentation:
  classes: auto
  detail: 1.0
  beta: null
  fuzziness: null
  class_model: auto
  scale: auto
  shading: auto
  texture: 'on'
  fill: auto
  adapt: auto
  solver: icm
  rule: description
  initial_classes: 1
  split_threshold: 1.0
  merge_threshold: 1.0
  stop: converged
  max_iterations: 100
  tile_size: null
  seed: 0
extras:
  min_size: null
  regions: true
  split: null
  polygons: false
  bitonal: false
  bias_field: false
  memberships: false
  fractions: false
  uncertainty: false
  search_figure: false
  studies: []
experiments:
  images: []
  seed: 0
  noises:
  - none
  filters:
  - none
  - median5
  - nagao
  thresholds:
  - otsu
  schedules:
  - none
  - icm
  - temperature: 4
    decay: 0.9
  rules:
  - description
  - entropy-kl
papers:
  seed: 0
  filters:
  - median3
  - median5
  - mean
  - open_close
  - nagao
  text:
    height: 120
    blur: 1.5
    ink: 85
    paper: 215
    noise: 35
    threshold: 147
    seeds: 20
    other_scenes: 24
  annealing:
    beta: 1.0
    temperatures:
    - 1
    - 4
    - 20
    decays:
    - 0.8
    - 0.9
    - 0.95
    sweeps: 130
    zones: 12
  entropy_kl:
    beta: 1.0
    fuzziness: 2.0
    initial_classes: 2
    max_classes: 12
    split_thresholds:
    - 0.3
    - 1
    - 3
    - 10
    - 30
    - 100
    - 300
    - 1000
    merge_thresholds:
    - 0.1
    - 0.3
    - 0.5
    - 1
    - 2
    - 3
    - 5
    - 10
    - 30
  starts:
    seeds: 20
    counts:
    - 1
    - 2
    - 3
    - 5
    - 8
