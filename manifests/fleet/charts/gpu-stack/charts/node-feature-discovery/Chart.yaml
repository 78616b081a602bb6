apiVersion: v2
name: node-feature-discovery
description: Labels each node with its hardware
version: 1.0.0
