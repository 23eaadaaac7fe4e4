# What --slurm adds to the default profile. A profile of your own, given after --, overrides it.
# Threads, memory and time are not here but in the rules, where no profile's defaults displace them.
executor: slurm
jobs: 100
retries: 2
show-failed-logs: true
# sacct calls a cancelled job "CANCELLED by 1000", for which the plugin would wait for ever.
slurm-status-command: squeue
latency-wait: 60
slurm-init-seconds-before-status-checks: 3
seconds-between-status-checks: 3

# Short jobs wait in the queue together, and then take turns. A batch groups its samples itself.
resources:
  turn: 1
set-resource-scopes: [turn=local]
groups:
  print_text: images
  cut_scene: images
  make_scene: images
  import_image: images
  import_truth: images
  import_zones: images
  add_noise: noises
  filter_image: filters
  threshold_image: thresholds
  measure_entropy: entropies
  draw_zones: zones
  anneal_labels: schedules
  estimate_classes: classes
  map_thresholds: grids
  map_image_thresholds: grids
  probe_criteria: grids
  vary_text: grids
  tabulate_text: tables
  tabulate_documents: tables
  tabulate_angiogram: tables
  score_angiogram: tables
  tabulate_mosaic: tables
  tabulate_scenes: tables
  draw_text: figures
  draw_angiogram: figures
  draw_mosaic: figures
  draw_scenes: figures
  draw_image_curves: figures
  draw_image_thresholds: figures
  judge_claims: report
  write_report: report
group-components:
  images: 10
  noises: 18
  filters: 18
  thresholds: 18
  entropies: 18
  zones: 10
  schedules: 18
  classes: 18
  grids: 10
  tables: 10
  figures: 10
