site_name: gxebridge
site_description: Bayesian genotype-by-environment analysis for plant breeders, on real R or on PyMC
exclude_docs: "*.py"

theme:
  name: material
  font: false
  features: [navigation.sections, content.code.copy, search.highlight]

nav:
  - Start:
      - index.md
      - tutorial.md
      - installing.md
      - reading.md
  - Analyses:
      - recommend.md
      - selection.md
      - programme.md
      - stability.md
      - interactions.md
      - batches.md
      - papers.md
  - From R:
      - r-users.md
      - reml.md
      - scripts.md
  - Evidence:
      - published.md
      - validating.md
      - departures.md
      - performance.md
  - Reference:
      - interface.md
      - api.md
      - development.md

validation:
  omitted_files: warn
  unrecognized_links: warn
  anchors: warn

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - toc: {permalink: true, toc_depth: 4}

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [.]
          options:
            docstring_style: numpy
            docstring_section_style: list
            filters: ["!^_"]
            heading_level: 3
            separate_signature: true
            show_bases: false
            show_root_full_path: false
            show_root_heading: true
            show_source: false
