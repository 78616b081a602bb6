apiVersion: v2
name: gpu-stack
description: A device plugin, and in a subchart the labeller that it waits for
version: 1.0.0
dependencies:
  - {name: node-feature-discovery, alias: nfd, version: 1.0.0}
