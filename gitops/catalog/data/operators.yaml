# Resources from which operators make pods. Read from each operator's source, not seen running.
operators:
  # NVIDIA's gpu-operator. One list serves every operand, and the validator runs wherever any does.
  - group: nvidia.com
    kind: ClusterPolicy
    namespaces: &gpu-operator [gpu-operator, nvidia-gpu-operator]
    lists:
      - path: spec.daemonsets.tolerations
        whenEmpty: &nvidia [{key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}]
        selects: {nvidia.com/gpu.deploy.operator-validator: "true"}
        runOn: gpu
        vendor: nvidia
        disruptive: true
  - group: nvidia.com
    kind: NVIDIADriver
    namespaces: *gpu-operator
    lists:
      - path: spec.tolerations
        appended: *nvidia
        nodeSelector: spec.nodeSelector
        selects: {nvidia.com/gpu.deploy.driver: "true"}
        runOn: gpu
        vendor: nvidia
        disruptive: true
  - group: nvidia.com
    kind: GPUCluster
    namespaces: *gpu-operator
    lists:
      - path: spec.daemonsets.tolerations
        selects: {nvidia.com/gpu.deploy.dra-driver: "true"}
        runOn: gpu
        vendor: nvidia

  # AMD's gpu-operator. A switch has its default only where the mapping that holds it is written.
  - group: amd.com
    kind: DeviceConfig
    lists:
      - &amd
        component: device-plugin
        makes: "*-device-plugin"
        path: spec.devicePlugin.devicePluginTolerations
        when:
          - {path: spec.devicePlugin}
          - {path: spec.devicePlugin.enableDevicePlugin, oneOf: "true", default: "true"}
        nodeSelector: spec.selector
        runOn: gpu
        vendor: amd
      - <<: *amd
        component: node-labeller
        makes: "*-node-labeller"
        path: spec.devicePlugin.nodeLabellerTolerations
        when:
          - {path: spec.devicePlugin}
          - {path: spec.devicePlugin.enableNodeLabeller, oneOf: "true", default: "true"}
      - <<: *amd
        component: driver
        makes: []  # Worker pods of the Kernel Module Management operator.
        path: spec.driver.tolerations
        when: [{path: spec.driver}, {path: spec.driver.enable, oneOf: "true", default: "true"}]
        appended:
          - {key: amd-gpu-driver-upgrade, value: "true", effect: NoSchedule}
          - {key: amd-dcm, value: up}
          - &unhealthy {key: amd-gpu-unhealthy, operator: Exists, effect: NoSchedule}
        disruptive: true
      - <<: *amd
        component: dra-driver
        makes: "*-dra-driver"
        path: spec.draDriver.tolerations
        when: [{path: spec.draDriver.enable, oneOf: "true"}]
        nodeSelector: [spec.draDriver.selector, spec.selector]
      - <<: *amd
        component: metrics-exporter
        makes: "*-metrics-exporter"
        path: spec.metricsExporter.tolerations
        when: [{path: spec.metricsExporter.enable, oneOf: "true"}]
        appended: [*unhealthy]
        nodeSelector: [spec.metricsExporter.selector, spec.selector]
      - <<: *amd
        component: test-runner
        makes: "*-test-runner"
        path: spec.testRunner.tolerations
        when: [{path: spec.testRunner.enable, oneOf: "true"}]
        nodeSelector: [spec.testRunner.selector, spec.selector]
      - <<: *amd
        component: config-manager
        makes: "*-device-config-manager"
        path: spec.configManager.configManagerTolerations
        when: [{path: spec.configManager.enable, oneOf: "true"}]
        appended: [{key: amd-dcm, value: up, effect: NoExecute}]
        nodeSelector: [spec.configManager.selector, spec.selector]

  # OpenTelemetry, and CloudWatch's operator, which began as a copy of it
  - group: opentelemetry.io
    kind: OpenTelemetryCollector
    lists: &collector
      - &usual
        path: spec.tolerations
        nodeSelector: spec.nodeSelector
        nodeAffinity: spec.affinity.nodeAffinity
        when: [{path: spec.mode, oneOf: daemonset}]
      - &service
        <<: *usual
        role: service
        when: [{path: spec.mode, oneOf: [deployment, statefulset], default: deployment}]
      - component: target-allocator
        makes: ["*-targetallocator", "*-target-allocator"]
        role: service
        path: spec.targetAllocator.tolerations
        nodeSelector: spec.targetAllocator.nodeSelector
        nodeAffinity: spec.targetAllocator.affinity.nodeAffinity
        when: [{path: spec.targetAllocator.enabled, oneOf: "true"}]
  - {group: cloudwatch.aws.amazon.com, kind: AmazonCloudWatchAgent, lists: *collector}
  - group: cloudwatch.aws.amazon.com
    kind: DcgmExporter
    lists: [{<<: *usual, when: [], runOn: gpu, vendor: nvidia}]
  - group: cloudwatch.aws.amazon.com
    kind: NeuronMonitor
    lists: [{<<: *usual, when: [], runOn: gpu, vendor: aws}]

  # prometheus-operator
  - {group: monitoring.coreos.com, kind: Prometheus, lists: &server [{<<: *service, when: []}]}
  - {group: monitoring.coreos.com, kind: Alertmanager, lists: *server}
  - {group: monitoring.coreos.com, kind: ThanosRuler, lists: *server}
  - group: monitoring.coreos.com
    kind: PrometheusAgent
    lists:
      - {<<: *usual, when: [{path: spec.mode, oneOf: DaemonSet}]}
      - {<<: *service, when: [{path: spec.mode, oneOf: StatefulSet, default: StatefulSet}]}

  # Tigera's operator. Its DaemonSets tolerate everything until an override replaces the list.
  - group: operator.tigera.io
    kind: Installation
    namespaces: calico-system
    lists:
      - component: calico-node
        makes: calico-node
        path: spec.calicoNodeDaemonSet.spec.template.spec.tolerations
        nodeSelector: spec.calicoNodeDaemonSet.spec.template.spec.nodeSelector
        nodeAffinity: spec.calicoNodeDaemonSet.spec.template.spec.affinity.nodeAffinity
        selects: &linux {kubernetes.io/os: linux}
        whenEmpty: &everything
          - {key: CriticalAddonsOnly, operator: Exists}
          - {operator: Exists, effect: NoSchedule}
          - {operator: Exists, effect: NoExecute}
        disruptive: true
      - component: csi-node-driver
        makes: csi-node-driver
        path: spec.csiNodeDriverDaemonSet.spec.template.spec.tolerations
        when: [{path: spec.csiNodeDriverDaemonSet}]
        nodeSelector: spec.csiNodeDriverDaemonSet.spec.template.spec.nodeSelector
        nodeAffinity: spec.csiNodeDriverDaemonSet.spec.template.spec.affinity.nodeAffinity
        selects: *linux
        whenEmpty: *everything
      - component: calico-node-windows
        makes: calico-node-windows
        path: spec.calicoNodeWindowsDaemonSet.spec.template.spec.tolerations
        when: [{path: spec.calicoNetwork.windowsDataplane, oneOf: HNS}]
        nodeSelector: spec.calicoNodeWindowsDaemonSet.spec.template.spec.nodeSelector
        selects: {kubernetes.io/os: windows}
        whenEmpty: *everything
        disruptive: true
      - component: kube-controllers
        makes: calico-kube-controllers
        role: service
        path: spec.controlPlaneTolerations
        nodeSelector: spec.controlPlaneNodeSelector
        selects: *linux
        appended:
          - {key: node-role.kubernetes.io/master, effect: NoSchedule}
          - {key: node-role.kubernetes.io/control-plane, effect: NoSchedule}
          - {key: CriticalAddonsOnly, operator: Exists}

  # Longhorn's instance managers, engine images and CSI plugin. They must go where its manager does.
  - kind: ConfigMap
    name: longhorn-default-setting
    owns: false
    lists:
      - path: [data, default-setting.yaml, "|", taint-toleration]
        encoding: delimited
        makes: [longhorn-csi-plugin, engine-image-*]
        nodeSelector: [[data, default-setting.yaml, "|", system-managed-components-node-selector]]
        runOn: keep

  # Rook. Each daemon gets its own list and that of `all`.
  - group: ceph.rook.io
    kind: CephCluster
    lists:
      - &ceph
        component: mon
        makes: rook-ceph-mon-*
        role: service
        path: spec.placement.mon.tolerations
        appendedFrom: spec.placement.all.tolerations
        nodeAffinity: [spec.placement.mon.nodeAffinity, spec.placement.all.nodeAffinity]
      - <<: *ceph
        component: mgr
        makes: rook-ceph-mgr-*
        path: spec.placement.mgr.tolerations
        nodeAffinity: [spec.placement.mgr.nodeAffinity, spec.placement.all.nodeAffinity]
      - <<: *ceph
        component: osd
        makes: rook-ceph-osd-[0-9]*
        path: spec.placement.osd.tolerations
        nodeAffinity: &osd [spec.placement.osd.nodeAffinity, spec.placement.all.nodeAffinity]
      - <<: *ceph
        component: prepareosd
        makes: rook-ceph-osd-prepare-*
        path: spec.placement.prepareosd.tolerations
        nodeAffinity: *osd
  # Up to Rook 1.19 the CSI driver is set up here. A driver's own list replaces the common one.
  - kind: ConfigMap
    name: rook-ceph-operator-config
    owns: false
    lists:
      - &csi
        component: csi-plugin
        makes: [csi-rbdplugin, csi-cephfsplugin, csi-nfsplugin]
        path: data.CSI_PLUGIN_TOLERATIONS
        encoding: yaml
        nodeAffinity: data.CSI_PLUGIN_NODE_AFFINITY
        when:
          - {path: data.ROOK_CSI_ENABLE_RBD}
          - {path: data.ROOK_CSI_DISABLE_DRIVER, oneOf: "false", default: "false"}
      - <<: *csi
        component: csi-rbdplugin
        makes: csi-rbdplugin
        path: data.CSI_RBD_PLUGIN_TOLERATIONS
        nodeAffinity: [data.CSI_RBD_PLUGIN_NODE_AFFINITY, data.CSI_PLUGIN_NODE_AFFINITY]
        when: [{path: data.CSI_RBD_PLUGIN_TOLERATIONS}]
      - <<: *csi
        component: csi-cephfsplugin
        makes: csi-cephfsplugin
        path: data.CSI_CEPHFS_PLUGIN_TOLERATIONS
        nodeAffinity: [data.CSI_CEPHFS_PLUGIN_NODE_AFFINITY, data.CSI_PLUGIN_NODE_AFFINITY]
        when: [{path: data.CSI_CEPHFS_PLUGIN_TOLERATIONS}]
      - <<: *csi
        component: csi-provisioner
        makes: csi-*plugin-provisioner
        role: service
        path: data.CSI_PROVISIONER_TOLERATIONS
        nodeAffinity: data.CSI_PROVISIONER_NODE_AFFINITY
  # From Rook 1.20 it is set up here. A Driver without a list of its own takes the OperatorConfig's.
  - group: csi.ceph.io
    kind: OperatorConfig
    owns: false
    lists:
      - component: node-plugin
        makes: "*.csi.ceph.com-nodeplugin*"
        path: spec.driverSpecDefaults.nodePlugin.tolerations
        nodeAffinity: spec.driverSpecDefaults.nodePlugin.affinity.nodeAffinity
  - group: csi.ceph.io
    kind: Driver
    lists:
      - component: node-plugin
        path: spec.nodePlugin.tolerations
        nodeAffinity: spec.nodePlugin.affinity.nodeAffinity
        when: [{path: spec.nodePlugin.tolerations}]

delimitedValues: [taintToleration]
