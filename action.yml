name: poolsync
description: Keeps Kubernetes tolerations in step with the node pools defined in git
branding: {icon: git-pull-request, color: blue}

inputs:
  command:
    description: >-
      `check` reports what the change does to the fleet, and fails on new errors.
      `pull-request` keeps one pull request with the missing tolerations.
      `push` commits them to the branch itself.
    default: check
  directory:
    description: The folder of poolsync.yaml.
    default: .
  mirrors:
    description: >-
      Checkouts that stand for other repositories, as URL=PATH, one on each line. In the repository
      of the pools, give its own URL and `.`, and a checkout of the fleet as `directory`.
    default: ""
  base:
    description: >-
      What `check` compares with. By default the pull request's base branch; on other events
      nothing, so that every error counts.
    default: ""
  comment:
    description: Whether `check` keeps a comment on the pull request. If not, it writes the job summary.
    default: "true"
  strict:
    description: Whether `check` fails on warnings too.
    default: "false"
  token:
    description: For comments, pull requests and pushes.
    default: ${{ github.token }}

runs:
  using: composite
  steps:
    - id: python
      uses: actions/setup-python@v6
      with:
        python-version: "3.13"
        update-environment: false

    # -I keeps Python from importing a module that the checked-out change put in its way.
    - name: Install poolsync
      shell: bash
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
      run: |
        "$PYTHON" -I -m venv "$RUNNER_TEMP/poolsync"
        "$RUNNER_TEMP/poolsync/bin/pip" install --quiet --disable-pip-version-check \
          --constraint "$GITHUB_ACTION_PATH/constraints.txt" "$GITHUB_ACTION_PATH"

    # Every input arrives as a variable: an expression in the script would be run as code.
    - name: Run poolsync
      shell: bash
      env:
        COMMAND: ${{ inputs.command }}
        DIRECTORY: ${{ inputs.directory }}
        POOLSYNC_MIRRORS: ${{ inputs.mirrors }}
        BASE: ${{ inputs.base }}
        COMMENT: ${{ inputs.comment }}
        STRICT: ${{ inputs.strict }}
        POOLSYNC_FORGE_TOKEN: ${{ inputs.token }}
        POOLSYNC_GIT_TOKEN: ${{ inputs.token }}
      run: |
        poolsync="$RUNNER_TEMP/poolsync/bin/poolsync"
        options=(-C "$DIRECTORY")
        case "$COMMAND" in
          check)
            base="${BASE:-${GITHUB_BASE_REF:+origin/$GITHUB_BASE_REF}}"
            if [ -n "$base" ]; then options+=("--base=$base"); fi
            reported=0
            if [ "$COMMENT" = true ]; then
              "$poolsync" diff "${options[@]}" --comment -o markdown >/dev/null || reported=$?
            else
              "$poolsync" diff "${options[@]}" -o markdown >>"$GITHUB_STEP_SUMMARY" || reported=$?
            fi
            if [ "$STRICT" = true ]; then options+=(--strict); fi
            "$poolsync" check "${options[@]}" -o github
            exit "$reported"
            ;;
          pull-request) "$poolsync" sync "${options[@]}" --pull-request -o github ;;
          push) "$poolsync" sync "${options[@]}" --commit --push -o github ;;
          *)
            echo "::error::The input 'command' must be check, pull-request or push."
            exit 2
            ;;
        esac
