- id: provup-check
  name: provup check
  description: Check provider sources, constraints and lock files, with no network
  entry: provup check --offline
  language: rust
  files: &files '(\.(tf|tofu|tfvars|hcl)(\.json)?|(^|/)provup[^/]*\.(toml|json))$'
  # A root is judged together with its children, so the whole tree is read.
  pass_filenames: false
- id: provup-upgrade
  name: provup upgrade
  description: Give every module explicit provider sources, with no network
  entry: provup upgrade --offline
  language: rust
  files: *files
  pass_filenames: false
- id: provup-upgrade-check
  name: provup upgrade --check
  description: Fail if `provup upgrade` would change a file, with no network
  entry: provup upgrade --offline --check
  language: rust
  files: *files
  pass_filenames: false
- id: provup-lock-check
  name: provup lock --check
  description: Fail if `provup lock` or `init` would change a lock file
  entry: provup lock --check
  language: rust
  files: *files
  pass_filenames: false
