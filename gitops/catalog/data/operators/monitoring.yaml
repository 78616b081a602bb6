# Operators of metrics and traces. Read from their source, not seen running.

# OpenTelemetry, and CloudWatch's operator, which began as a copy of it
- group: opentelemetry.io
  kind: OpenTelemetryCollector
  lists: &collector
    - {placement: spec, when: [{path: spec.mode, oneOf: daemonset}]}
    - placement: spec
      role: service
      when: [{path: spec.mode, oneOf: [deployment, statefulset], default: deployment}]
    - component: target-allocator
      makes: ["*-targetallocator", "*-target-allocator"]
      role: service
      placement: spec.targetAllocator
      when: [{path: spec.targetAllocator.enabled, oneOf: "true"}]
- {group: cloudwatch.aws.amazon.com, kind: AmazonCloudWatchAgent, lists: *collector}
- group: cloudwatch.aws.amazon.com
  kind: DcgmExporter
  lists: [{placement: spec, runOn: gpu, vendor: nvidia, provides: exporter}]
- group: cloudwatch.aws.amazon.com
  kind: NeuronMonitor
  lists: [{placement: spec, runOn: gpu, vendor: aws, provides: exporter}]

# prometheus-operator
- {group: monitoring.coreos.com, kind: Prometheus, lists: &server [{placement: spec, role: service}]}
- {group: monitoring.coreos.com, kind: Alertmanager, lists: *server}
- {group: monitoring.coreos.com, kind: ThanosRuler, lists: *server}
- group: monitoring.coreos.com
  kind: PrometheusAgent
  lists:
    - {placement: spec, when: [{path: spec.mode, oneOf: DaemonSet}]}
    - placement: spec
      role: service
      when: [{path: spec.mode, oneOf: StatefulSet, default: StatefulSet}]

# VictoriaMetrics, with VictoriaLogs and VictoriaTraces
- group: &vm operator.victoriametrics.com
  kind: VMAgent
  lists:
    - {placement: spec, when: &per-node [{path: spec.daemonSetMode, oneOf: "true"}]}
    - {placement: spec, role: service, unless: *per-node}
- group: *vm
  kind: VLAgent
  lists:
    - {placement: spec, when: &collects [{path: spec.k8sCollector.enabled, oneOf: "true"}]}
    - {placement: spec, role: service, unless: *collects}
- {group: *vm, kind: VMSingle, lists: *server}
- {group: *vm, kind: VMAlert, lists: *server}
- {group: *vm, kind: VMAlertmanager, lists: *server}
- {group: *vm, kind: VMAnomaly, lists: *server}
- {group: *vm, kind: VMAuth, lists: *server}
- {group: *vm, kind: VLSingle, lists: *server}
- {group: *vm, kind: VLogs, lists: *server}
- {group: *vm, kind: VTSingle, lists: *server}
- group: *vm
  kind: VMCluster
  lists:
    - component: vminsert
      makes: vminsert-*
      role: service
      placement: spec.vminsert
      when: [{path: spec.vminsert}]
    - component: vmselect
      makes: vmselect-*
      role: service
      placement: spec.vmselect
      when: [{path: spec.vmselect}]
    - component: vmstorage
      makes: vmstorage-*
      role: service
      placement: spec.vmstorage
      when: [{path: spec.vmstorage}]
    - &balancer
      component: load-balancer
      makes: "*clusterlb-*"
      role: service
      placement: spec.requestsLoadBalancer.spec
      when: [{path: spec.requestsLoadBalancer.enabled, oneOf: "true"}]
- group: *vm
  kind: VLCluster
  lists:
    - component: vlinsert
      makes: vlinsert-*
      role: service
      placement: spec.vlinsert
      when: [{path: spec.vlinsert}]
    - component: vlselect
      makes: vlselect-*
      role: service
      placement: spec.vlselect
      when: [{path: spec.vlselect}]
    - component: vlstorage
      makes: vlstorage-*
      role: service
      placement: spec.vlstorage
      when: [{path: spec.vlstorage}]
    - *balancer
- group: *vm
  kind: VTCluster
  lists:
    - component: insert
      makes: vtinsert-*
      role: service
      placement: spec.insert
      when: [{path: spec.insert}]
    - component: select
      makes: vtselect-*
      role: service
      placement: spec.select
      when: [{path: spec.select}]
    - component: storage
      makes: vtstorage-*
      role: service
      placement: spec.storage
      when: [{path: spec.storage}]
    - *balancer

# Grafana's alloy-operator. The spec holds the values of Alloy's chart.
- group: collectors.grafana.com
  kind: Alloy
  lists:
    - placement: spec.controller
      when: &daemon-set [{path: spec.controller.type, oneOf: daemonset, default: daemonset}]
    - {placement: spec.controller, role: service, unless: *daemon-set}

# Datadog
- group: datadoghq.com
  kind: DatadogAgent
  ownsThrough: DatadogAgentInternal
  lists:
    - component: node-agent
      placement: spec.override.nodeAgent
      unless:
        - &v1alpha1 {path: apiVersion, oneOf: datadoghq.com/v1alpha1}
        - {path: spec.override.nodeAgent.disabled, oneOf: "true"}
    - component: csi-driver
      makes: datadog-csi-driver-node-server
      placement: spec.global.csi
      nodeAffinity: spec.global.csi.nodeAffinity
      when: [{path: spec.global.csi.enabled, oneOf: "true"}]
      unless: [{path: spec.global.csi.autoManage, oneOf: "false"}]
    - component: cluster-agent
      makes: "*-cluster-agent"
      role: service
      placement: spec.override.clusterAgent
      unless:
        - *v1alpha1
        - &no-cluster-agent {path: spec.override.clusterAgent.disabled, oneOf: "true"}
    - component: cluster-checks-runner
      makes: "*-cluster-checks-runner"
      role: service
      placement: spec.override.clusterChecksRunner
      when: [{path: spec.features.clusterChecks.useClusterChecksRunners, oneOf: "true"}]
      unless: [*no-cluster-agent, {path: spec.override.clusterChecksRunner.disabled, oneOf: "true"}]
    - component: otel-agent-gateway
      makes: "*-otel-agent-gateway"
      role: service
      placement: spec.override.otelAgentGateway
      when: [{path: spec.features.otelAgentGateway.enabled, oneOf: "true"}]
      unless: [{path: spec.override.otelAgentGateway.disabled, oneOf: "true"}]
    # The older version has no `override`, so the API server would drop an edit there.
    - component: node-agent
      path: spec.agent.config.tolerations
      nodeAffinity: spec.agent.affinity.nodeAffinity
      when: [*v1alpha1]
      unless: [{path: spec.agent.enabled, oneOf: "false"}]
    - component: cluster-agent
      makes: "*-cluster-agent"
      role: service
      placement: spec.clusterAgent
      when: [*v1alpha1]
      unless: [{path: spec.clusterAgent.enabled, oneOf: "false"}]
    - component: cluster-checks-runner
      makes: "*-cluster-checks-runner"
      role: service
      placement: spec.clusterChecksRunner
      when: [*v1alpha1, {path: spec.clusterChecksRunner.enabled, oneOf: "true"}]
- {group: datadoghq.com, kind: DatadogCSIDriver, lists: [{placement: spec.override}]}

# Dynatrace. A OneAgent reads the logs too, so the log agent runs only without one.
- group: dynatrace.com
  kind: DynaKube
  lists:
    - &oneagent
      component: oneagent
      makes: "*-oneagent"
      placement: spec.oneAgent.cloudNativeFullStack
      when: [&cloud-native {path: spec.oneAgent.cloudNativeFullStack}]
      selects: {kubernetes.io/os: linux}
    - <<: *oneagent
      placement: spec.oneAgent.classicFullStack
      when: [&classic {path: spec.oneAgent.classicFullStack}]
    - <<: *oneagent
      placement: spec.oneAgent.hostMonitoring
      when: [&host {path: spec.oneAgent.hostMonitoring}]
    - component: log-monitoring
      makes: "*-logmonitoring"
      placement: spec.templates.logMonitoring
      when: [{path: spec.logMonitoring}]
      unless: [*cloud-native, *classic, *host]
    - component: kspm
      makes: "*-node-config-collector"
      placement: spec.templates.kspmNodeConfigurationCollector
      when: [{path: spec.kspm}]
    - component: activegate
      makes: "*-activegate"
      role: service
      placement: spec.activeGate
      when: [{path: spec.activeGate.capabilities}]
    - component: otel-collector
      makes: "*-otel-collector"
      role: service
      placement: spec.templates.otelCollector
      whenAny: [{path: spec.telemetryIngest}, {path: spec.extensions.prometheus}]
    - component: extension-controller
      makes: "*-extension*-controller"
      role: service
      placement: spec.templates.extensionExecutionController
      when: [{path: spec.extensions}]
- {group: dynatrace.com, kind: EdgeConnect, lists: *server}
