# By the chart's default the operator tolerates everything, GPU nodes included.
operator:
  replicas: 2
