site_name: mgraph
site_description: Causal discovery on tables with missing values
theme:
  name: material
  font: false
  features: [content.code.copy, navigation.sections]
hooks: [docs/site_hooks.py]
exclude_docs: "*.py*"
validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn
markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - toc: {permalink: true}
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [.]
          options:
            docstring_style: numpy
            docstring_section_style: list
            docstring_options: {warn_missing_types: false}
            filters: ["!^_"]
            inherited_members: [save, summary]
            members_order: source
            separate_signature: true
            show_bases: false
            show_root_heading: true
            show_root_full_path: false
            show_source: false
nav:
  - Start:
      - Overview: index.md
      - tutorial.md
      - from-r.md
      - causal-learn.md
  - Tasks:
      - files.md
      - audit.md
      - discover.md
      - result.md
      - stability.md
      - report.md
      - adjustment.md
      - effects.md
      - imputation.md
      - surveys.md
      - cohorts.md
      - exports.md
      - evaluation.md
  - Methods:
      - tables.md
      - model.md
      - pc.md
      - fci.md
      - missing.md
      - tests.md
      - recoverability.md
      - imputers.md
      - ordinal.md
      - classifiers.md
      - benchmarks.md
  - Reference:
      - glossary.md
      - warnings.md
      - limits.md
      - api.md
      - graphs.md
      - plugins.md
      - own-test.md
      - architecture.md
      - nhefs.md
      - changelog.md
