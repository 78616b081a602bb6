- id: poolsync-check
  name: poolsync check
  description: Refuses a push that brings a new gap or leak. Reads the commits, not the work tree.
  entry: poolsync hook run
  language: python
  stages: [pre-push]
  always_run: true
  pass_filenames: false
  minimum_pre_commit_version: "3.2.0"

- id: poolsync-sync
  name: poolsync sync
  description: Writes the tolerations that the staged pools need, for you to add to the commit.
  entry: poolsync sync
  language: python
  stages: [pre-commit]
  always_run: true
  pass_filenames: false
  minimum_pre_commit_version: "3.2.0"
