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
      - causal-learn.md
      - from-r.md
  - Data:
      - files.md
      - tables.md
      - audit.md
      - surveys.md
  - Discovery:
      - discover.md
      - model.md
      - fci.md
      - missing.md
      - cohorts.md
      - tests.md
      - stability.md
  - Results:
      - report.md
      - exports.md
      - graphs.md
      - adjustment.md
      - effects.md
      - recoverability.md
  - Imputation:
      - imputation.md
      - ordinal.md
      - classifiers.md
      - plugins.md
  - Reference:
      - api.md
      - glossary.md
      - evaluation.md
      - benchmarks.md
      - limits.md
      - architecture.md
      - nhefs.md
      - changelog.md
