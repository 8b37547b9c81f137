site_name: emcomm-envs
strict: true
use_directory_urls: false  # so that the built site opens from disk
theme: {name: readthedocs, titles_only: true}
extra_css: [site.css]
hooks: [scripts/site_hooks.py]
validation: {omitted_files: warn, unrecognized_links: warn, anchors: warn}
not_in_nav: |
  tables/
  examples/
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [., baselines]
          options:
            heading_level: 3
            merge_init_into_class: true
            separate_signature: true
            show_root_heading: true
            show_root_full_path: false
            show_signature_annotations: true
            show_source: false
            filters: ["!^_"]
nav:
  - Home: index.md
  - First steps: tutorial.md
  - Coming from EGG: egg.md
  - Your own ideas: own-ideas.md
  - Glossary: glossary.md
  - Games:
      - Gallery: gallery.md
      - The rules: games.md
      - Populations, audiences, channels: options.md
      - Attributes: attributes.md
      - Grid: grid.md
      - Scenes and 3dshapes: pixels.md
      - Features: features.md
      - Table: table.md
      - Pictures: pictures.md
      - Dialogue: dialogue.md
      - Context and concepts: concepts.md
      - Both roles, and generations: roles.md
      - Your own world: own-world.md
  - Training:
      - External trainers: trainers.md
      - Baselines: baselines.md
      - Losses: losses.md
      - Runs: runs.md
      - Devices and many seeds: devices.md
      - Agents: agents.md
      - Studies: studies.md
  - Measuring:
      - Recording and evaluating: recording.md
      - Metrics: metrics.md
      - Your own files: files.md
  - Results:
      - Overview: results.md
      - One-to-many: results/one-to-many.md
      - Multi-entity: results/multi-entity.md
      - Dialogue, concepts, generations, length: results/later-games.md
  - Speed: speed.md
  - All options: all-options.md
  - API: api.md
  - Architecture: architecture.md
  - Changelog: changelog.md
