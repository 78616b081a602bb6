apiVersion: v2
name: node-exporter
description: Node metrics, from every node by default
version: 1.0.0
