# Whoever may patch a DaemonSet is root on every node. RBAC cannot narrow that right to one field,
# so this policy does. It knows the account by its name: rename both, or neither.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: poolsync-only-adds-tolerations
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups: [apps]
        apiVersions: [v1]
        resources: [daemonsets]
        operations: [UPDATE]
  matchConditions:
    - name: by-poolsync
      expression: request.userInfo.username.matches('^system:serviceaccount:[^:]+:poolsync$')
  variables:
    - {name: new, expression: dyn(object)}
    - {name: old, expression: dyn(oldObject)}
    # Each level on the way down to the list, with the fields that may differ there. Naming what
    # may change, and not what may not, also covers the fields of later Kubernetes releases.
    - name: levels
      expression: >-
        [
          [variables.old.metadata, variables.new.metadata,
            dyn(['annotations', 'generation', 'managedFields', 'resourceVersion'])],
          [variables.old.spec, variables.new.spec, dyn(['template'])],
          [variables.old.spec.template, variables.new.spec.template, dyn(['spec'])],
          [variables.old.spec.template.spec, variables.new.spec.template.spec, dyn(['tolerations'])]
        ]
    - name: notes
      expression: >-
        [variables.old, variables.new].map(o,
          has(o.metadata.annotations) ? o.metadata.annotations : {})
    - name: lists
      expression: >-
        [variables.old, variables.new].map(o,
          has(o.spec.template.spec.tolerations) ? o.spec.template.spec.tolerations : [])
    - {name: had, expression: "variables.lists[0]"}
    - {name: has, expression: "variables.lists[1]"}
  validations:
    - reason: Forbidden
      message: poolsync may change nothing in a DaemonSet but its tolerations
      expression: >-
        variables.levels.all(level, [level[0], level[1]].all(side, side.all(field,
          field in level[2] ||
          (field in level[0] && field in level[1] && level[0][field] == level[1][field]))))
    # The API server itself counts the template's generations in an annotation.
    - reason: Forbidden
      message: poolsync may change no annotation but those that record its patches
      expression: >-
        variables.notes.all(side, side.all(key,
          key in ['poolsync.dev/patched-for', 'poolsync.dev/patch-count'] ||
          key == 'deprecated.daemonset.template.generation' ||
          variables.notes.all(other, key in other && other[key] == side[key])))
    - reason: Forbidden
      message: poolsync may add tolerations, and neither remove, change nor reorder any
      expression: >-
        variables.has.filter(t, t in variables.had) == variables.had
    # Eviction obeys the first matching entry, so a timed one could empty a pool.
    - reason: Forbidden
      message: poolsync may add only tolerations that have a key and no time limit
      expression: >-
        variables.has.all(t, (has(t.key) && !has(t.tolerationSeconds)) || t in variables.had)
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: poolsync-only-adds-tolerations
spec:
  policyName: poolsync-only-adds-tolerations
  validationActions: [Deny]
