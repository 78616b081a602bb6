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

poolsync-check:
  extends: .poolsync
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  script:
    - |
      # A merged-results pipeline holds the target's newer commits too, and names their tip.
      base="${CI_MERGE_REQUEST_TARGET_BRANCH_SHA:-$CI_MERGE_REQUEST_DIFF_BASE_SHA}"
      set -- -C "${POOLSYNC_DIRECTORY:-.}" "--base=$base"
      reported=0
      if [ -n "${GITLAB_TOKEN:-}" ]; then
        poolsync diff "$@" --comment >/dev/null || reported=$?
      fi
      poolsync check "$@"
      test "$reported" = 0

poolsync-sync:
  extends: .poolsync
  resource_group: poolsync
  rules:
    - if: $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH && $GITLAB_TOKEN
  script:
    # The runner's URL holds the job's own token, which may not push.
    - git remote set-url origin "$CI_PROJECT_URL.git"
    - POOLSYNC_GIT_TOKEN="$GITLAB_TOKEN" poolsync sync -C "${POOLSYNC_DIRECTORY:-.}" --pull-request
