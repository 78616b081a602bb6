# poolsync for GitLab CI. Copy this file into your repository and `include` it.
#
#   POOLSYNC_IMAGE        An image with poolsync, git and helm. Required.
#   POOLSYNC_DIRECTORY    The folder of poolsync.yaml, if that is not the root.
#   GITLAB_TOKEN          A masked project access token with the `api` scope and the Developer
#                         role. Without it, as in a fork's pipeline, only the check runs.

.poolsync:
  stage: test
  image:
    name: $POOLSYNC_IMAGE
    entrypoint: [""]
  variables:
    GIT_DEPTH: "0"
    # The runner clones as root, and the image may run as another user.
    GIT_CONFIG_COUNT: "1"
    GIT_CONFIG_KEY_0: safe.directory
    GIT_CONFIG_VALUE_0: $CI_PROJECT_DIR

# "Pipelines must succeed" looks only at a merge request's own pipeline if it has one, and jobs
# without rules do not run there. So this job joins such a pipeline and never starts one, which a
# job in .post cannot do. With no `needs`, it would wait for all other jobs.
poolsync-check:
  extends: .poolsync
  stage: .post
  needs: []
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  script:
    - |
      # A merged-results pipeline holds the target's newer commits too, and names their tip.
      base="${CI_MERGE_REQUEST_TARGET_BRANCH_SHA:-${CI_MERGE_REQUEST_DIFF_BASE_SHA:-}}"
      set -- -C "${POOLSYNC_DIRECTORY:-.}" "--base=${base:-origin/$CI_DEFAULT_BRANCH}"
      request="${CI_MERGE_REQUEST_IID:-${CI_OPEN_MERGE_REQUESTS:-}}"
      reported=0
      if [ -n "${GITLAB_TOKEN:-}" ] && [ -n "$request" ]; then
        poolsync diff "$@" --comment >/dev/null || reported=$?
      fi
      poolsync check "$@"
      test "$reported" = 0

# Where no merge request pipeline runs, the branch's pipeline decides.
poolsync-check-branch:
  extends: poolsync-check
  stage: test
  rules:
    - if: $CI_COMMIT_BRANCH && $CI_COMMIT_BRANCH != $CI_DEFAULT_BRANCH

poolsync-sync:
  extends: .poolsync
  resource_group: poolsync
  rules:
    - if: $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH && $GITLAB_TOKEN
  script:
    # The runner's URL holds the job's own token, which may not push.
    - git remote set-url origin "$CI_PROJECT_URL.git"
    - POOLSYNC_GIT_TOKEN="$GITLAB_TOKEN" poolsync sync -C "${POOLSYNC_DIRECTORY:-.}" --pull-request
