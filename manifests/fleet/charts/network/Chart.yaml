apiVersion: v2
name: network
description: A network agent and its operator, both of which tolerate everything
version: 1.0.0
