site_name: cardzoo
site_dir: build/site
strict: true
validation:
  omitted_files: warn
  unrecognized_links: warn
  anchors: warn
theme:
  name: readthedocs
  highlightjs: false
hooks:
  - docs/tables.py
exclude_docs: |
  tables.py
  __pycache__/
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options:
            show_root_heading: true
            show_source: false
            heading_level: 3
nav:
  - index.md
  - tutorial.md
  - Games:
      - games/schnapsen.md
      - games/dreierschnapsen.md
      - games/snip_snap_snorum.md
      - playing.md
      - adding-games.md
  - Environments:
      - environments.md
      - histories-and-states.md
      - libraries.md
      - language-models.md
      - openspiel.md
  - Training:
      - training.md
      - gpu.md
      - own-learner.md
      - sweeps.md
      - export.md
  - Measuring:
      - evaluation.md
      - rating.md
      - exploitability.md
      - search.md
      - baselines.md
  - Look-up:
      - reference.md
      - performance.md
      - files.md
      - compatibility.md
      - architecture.md
