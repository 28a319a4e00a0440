- id: assay-check
  name: assay check
  description: Compiles each Metal kernel and checks it against the device, with the assay that is on the path.
  entry: assay check
  language: system
  files: \.metal$
  require_serial: true
- id: assay-check-docker
  name: assay check
  description: The same in a container, for a Mac.
  entry: assay check
  language: docker
  files: \.metal$
  require_serial: true
