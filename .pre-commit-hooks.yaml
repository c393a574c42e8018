- id: provup-check
  name: provup check
  description: Check provider sources, constraints and lock files, with no network
  entry: provup check --offline
  language: rust
  files: &files '(\.(tf|tofu)(\.json)?|\.terraform\.lock\.hcl|(^|/)provup\.toml)$'
  # A root is judged together with its children, so the whole tree is read.
  pass_filenames: false
- id: provup-upgrade
  name: provup upgrade
  description: Give every module explicit provider sources, with no network
  entry: provup upgrade --offline
  language: rust
  files: *files
  pass_filenames: false
