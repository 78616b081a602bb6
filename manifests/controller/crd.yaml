apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: poolsyncs.poolsync.dev
spec:
  group: poolsync.dev
  scope: Namespaced
  names: {kind: PoolSync, listKind: PoolSyncList, plural: poolsyncs, singular: poolsync}
  versions:
    - name: v1
      served: true
      storage: true
      subresources: {status: {}}
      additionalPrinterColumns:
        - {name: Ready, type: string, jsonPath: '.status.conditions[?(@.type=="Ready")].status'}
        - {name: Errors, type: integer, jsonPath: .status.errors}
        - {name: Warnings, type: integer, jsonPath: .status.warnings}
        - {name: Not judged, type: integer, jsonPath: .status.notJudged, priority: 1}
        - {name: Accepted, type: integer, jsonPath: .status.accepted, priority: 1}
        - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
        - {name: Status, type: string, jsonPath: '.status.conditions[?(@.type=="Ready")].message'}
        - {name: Live, type: string, jsonPath: .spec.live, priority: 1}
        - {name: Write-back, type: string, jsonPath: .spec.writeBack, priority: 1}
        - {name: URL, type: string, jsonPath: .spec.git.url, priority: 1}
      schema:
        openAPIV3Schema:
          description: Keeps tolerations in step with the node pools on one branch of a git repository.
          type: object
          required: [spec]
          x-kubernetes-validations:
            - rule: size(self.metadata.name) <= 63
              message: the name must have at most 63 characters, since it labels other objects
          properties:
            apiVersion: {type: string}
            kind: {type: string}
            metadata: {type: object}
            spec:
              type: object
              required: [git]
              properties:
                git:
                  description: Where the fleet is defined.
                  type: object
                  required: [url]
                  properties:
                    url:
                      description: https://HOST/PATH, ssh://USER@HOST/PATH or USER@HOST:PATH.
                      type: string
                      minLength: 1
                      maxLength: 2048
                      x-kubernetes-validations:
                        - rule: "!self.matches('(?i)^(https?://[^/]*@|[a-z+]+://[^/]*:[^/]*@)')"
                          message: credentials belong in the Secret that secretRef names, not in the URL
                    branch:
                      description: The branch to follow.
                      type: string
                      default: main
                      maxLength: 255
                      pattern: '^[^-\s~^:?*\[\\][^\s~^:?*\[\\]*$'
                    path:
                      description: The folder of poolsync.yaml, from the repository's root.
                      type: string
                      default: .
                      maxLength: 1024
                      x-kubernetes-validations:
                        - rule: "!self.matches('^/|(^|/)[.][.](/|$)')"
                          message: must be a relative path without ..
                    secretRef:
                      description: >-
                        A Secret in this namespace, labelled poolsync.dev/secret=true. Its keys, all
                        optional: username, password, identity, known_hosts, ca.crt, forgeToken and
                        webhookSecret.
                      type: object
                      required: [name]
                      properties:
                        name: {type: string, minLength: 1, maxLength: 253}
                    verify:
                      description: Accept the branch's tip only if one of these keys signed it.
                      type: object
                      required: [secretRef]
                      properties:
                        secretRef:
                          description: >-
                            A Secret in this namespace, labelled poolsync.dev/secret=true. Each value
                            holds SSH public keys or armored PGP public keys.
                          type: object
                          required: [name]
                          properties:
                            name: {type: string, minLength: 1, maxLength: 253}
                    forge:
                      description: For pull requests, where the URL does not give the forge away.
                      type: object
                      properties:
                        kind: {type: string, enum: [github, gitlab, gitea, forgejo]}
                        apiUrl: {type: string, maxLength: 2048, pattern: '^https?://[^@\s]+$'}
                        project:
                          description: As in owner/name.
                          type: string
                          maxLength: 255
                cluster:
                  description: Which cluster of the config this is, where it has several.
                  type: string
                  maxLength: 253
                interval:
                  description: How often to fetch, such as 30s, 5m or 1h30m.
                  type: string
                  default: 1m
                  maxLength: 32
                  x-kubernetes-validations:
                    - rule: >-
                        self.matches('^([0-9]{1,5}[smh])+$') && duration(self) >= duration('1s')
                      message: must be a duration of at least 1s, such as 30s, 5m or 1h30m
                writeBack:
                  description: >-
                    Where edits go. branch keeps them on poolsync/NAME, with a pull request if the
                    Secret has a forgeToken. direct pushes those that only add to the followed branch.
                  type: string
                  enum: [none, branch, direct]
                  default: branch
                live:
                  description: >-
                    Which DaemonSets are patched. report patches none, unowned those that nothing
                    else manages, and all also those of the Helm command and of operators.
                  type: string
                  enum: [report, unowned, all]
                  default: unowned
                haltAfter:
                  description: >-
                    Patch no more once this many rollouts in a row have timed out, until one
                    finishes. Without it, patching goes on.
                  type: integer
                  minimum: 1
                admission:
                  description: >-
                    Keep a MutatingAdmissionPolicy that gives a pod the tolerations of the extended
                    resources that it requests.
                  type: boolean
                  default: false
                suspend:
                  description: Stop fetching, writing back and patching.
                  type: boolean
                  default: false
            status:
              type: object
              default: {observedGeneration: -1}
              properties:
                observedGeneration: {type: integer, format: int64}
                conditions:
                  type: array
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys: [type]
                  items:
                    type: object
                    required: [type, status, reason, message, lastTransitionTime]
                    properties:
                      type: {type: string}
                      status: {type: string, enum: ["True", "False", Unknown]}
                      reason: {type: string}
                      message: {type: string}
                      observedGeneration: {type: integer, format: int64}
                      lastTransitionTime: {type: string, format: date-time}
                attemptedRevision:
                  description: The commit that was last fetched.
                  type: string
                appliedRevision:
                  description: The commit whose plan is enforced.
                  type: string
                completeRevision:
                  description: >-
                    While part of the applied commit is unreadable, the last commit that was read in
                    full. Its plan is enforced for that part.
                  type: string
                pools:
                  description: The other repositories that the enforced plan takes pools from.
                  type: array
                  items:
                    type: object
                    properties:
                      url:
                        type: string
                      ref:
                        type: string
                      revision:
                        description: The commit that was read.
                        type: string
                proposal:
                  description: The edits that wait to be merged.
                  type: object
                  properties:
                    branch: {type: string}
                    commit: {type: string}
                    url: {type: string, description: The pull or merge request.}
                patched:
                  description: How many times in a row each DaemonSet was patched, highest first.
                  type: array
                  maxItems: 100
                  items:
                    type: object
                    required: [daemonSet, taints, count]
                    properties:
                      daemonSet: {type: string}
                      taints: {type: array, items: {type: string}}
                      count: {type: integer}
                      uid: {type: string}
                rollouts:
                  description: The rollouts that its patches began, and that have not finished.
                  type: array
                  # By this the controller tells that the definition keeps the field.
                  default: []
                  items:
                    type: object
                    required: [daemonSet, uid, generation, unavailable, began]
                    properties:
                      daemonSet: {type: string, pattern: '^[^/]+/[^/]+$'}
                      uid: {type: string}
                      generation: {type: integer, format: int64}
                      unavailable: {type: integer, description: The pods that were down before.}
                      began: {type: string, format: date-time}
                      stalled: {type: string, description: 'What it lacks, once it has timed out.'}
                      inARow: {type: boolean, description: Whether it counts towards haltAfter.}
                errors: {type: integer}
                warnings: {type: integer}
                judged: {type: integer, description: How many workloads were judged.}
                accepted: {type: integer, description: How many findings poolsync.yaml accepts.}
                notJudged:
                  description: How many objects or inputs are unreadable or unjudged.
                  type: integer
                findings:
                  description: The first findings, errors before warnings.
                  type: array
                  maxItems: 50
                  items:
                    type: object
                    required: [code, severity, message]
                    properties:
                      code: {type: string}
                      severity: {type: string, enum: [error, warning]}
                      workload: {type: string}
                      place: {type: string}
                      message: {type: string}
                lastHandledRequest:
                  description: The value of the annotation poolsync.dev/requested-at that was last acted on.
                  type: string
                relayedWebhook:
                  description: When a standby replica last passed a webhook on to the leader.
                  type: string
