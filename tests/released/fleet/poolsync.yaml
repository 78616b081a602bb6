# Every key of the released format, at the top level and again in a cluster.
apiVersion: poolsync.dev/v1
kind: Config
kubeVersion: "1.33"
apiVersions: [acme.io/v1]
pools: [pools/]
manifests: [manifests/]
prices: [prices.csv]
dedicatedFrom: 100
ignoreTaints: [retired]
extendedResourceToleration: true
releases:
  - name: logs
    namespace: logging
    chart: logs
    repo: https://charts.example.com
    version: 1.4.0
    values: [values/logs.yaml]
mirrors: {"https://charts.example.com/logs@1.4.0": vendor/logs}
variables: {team: storage, tier: any}
destinations: [shared-*]
applicationSets:
  addons: [{name: shared-one, server: "https://one.example.com"}]
rules:
  - match: {kind: DaemonSet, namespace: logging, name: "logs-*", release: logs}
    runOn: all
    clears: [acme.io/starting]
    reason: Every node has logs.
    restart: true
  - {match: {name: backup}, runOn: {pools: ["d*"], labels: {role: db}}}
  - {match: {name: on-gpu}, runOn: gpu}
  - {match: {name: on-keep}, runOn: keep}
  - {match: {name: on-general}, runOn: general}
  - {match: {name: on-ignore}, runOn: ignore}
clusters:
  - name: prod
  - name: lab
    kubeVersion: "1.34"
    apiVersions: [lab.acme.io/v1]
    pools: [lab/pools.yaml]
    manifests: [lab/agents.yaml]
    prices: [lab/prices.csv]
    dedicatedFrom: 2
    ignoreTaints: [trial]
    extendedResourceToleration: false
    releases:
      - {name: audit, chart: audit, repo: "https://lab.example.com", version: 1.4.0}
    mirrors: {"https://lab.example.com/audit": vendor/logs}
    variables: {tier: lab}
    destinations: [lab-*]
    applicationSets:
      trials: [{name: lab-one, server: "https://lab.example.com"}]
    rules:
      - {match: {name: on-keep}, runOn: ignore}
catalog:
  accelerators: [{vendor: acme, resources: [acme.io/npu]}]
  labels: [{keys: [acme.io/present], vendor: acme, value: "true", always: false, labeller: acme}]
  workloads:
    - role: agent
      names: [npu-plugin]
      images: ["*/acme/device-plugin"]
      runOn: gpu
      vendor: acme
      clears: [acme.io/no-driver]
      labeller: acme
      disruptive: true
  operators:
    - group: acme.io
      kind: Monitor
      name: "main*"
      owns: false
      namespaces: [acme]
      lists:
        - path: spec.agent.tolerations
          role: agent
          component: agent
          encoding: list
          when: [{path: spec.mode, oneOf: [full], default: full}]
          whenEmpty: [{key: dedicated, operator: Equal, value: db, effect: NoSchedule}]
          appended: [{key: acme.io/always, operator: Exists}]
          appendedFrom: spec.tolerations
          nodeSelector: spec.agent.nodeSelector
          nodeAffinity: spec.agent.nodeAffinity
          selects: {kubernetes.io/os: linux}
          makes: ["monitor-*"]
          runOn: keep
          vendor: acme
          clears: [acme.io/unwatched]
          labeller: monitor
          disruptive: true
  delimitedValues: [spread]
