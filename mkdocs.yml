site_name: keras_craug
theme:
  name: readthedocs
hooks: [scripts/docs_hooks.py]
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options:
            show_root_heading: true
            show_source: false
            merge_init_into_class: true
            docstring_options: { warn_missing_types: false, warn_unknown_params: false }
validation:
  anchors: warn
  omitted_files: warn
nav:
  - index.md
  - Guides: [images.md, audio.md, review.md, events.md, text.md, model.md, deployment.md, devices.md, ecosystem.md]
  - Reference: [data.md, copies.md, runs.md, augmentation.md, gallery.md, commands.md, api.md]
  - Evidence: [recipe.md, scratch.md, reproduction.md, theory.md, performance.md]
  - architecture.md
