# --flag        takes no value    --flag=       takes one       --flag=word   takes this one
# --flag/-f     its short form    --flag$NAME   its variable    --flag:word   its default
poolsync:
  - &help
    --help --help/-h
  - --version --install-completion --show-completion
poolsync init:
  - *help
  - &where
    --directory= --directory/-C --cluster=
  - --dry-run --output= --output/-o --output=text --output=json --output:text --live --context=
    --kubeconfig=
poolsync diff:
  - *help
  - *where
  - &rendering
    --helm= --helm$POOLSYNC_HELM --helm:helm --timeout= --timeout$POOLSYNC_TIMEOUT --timeout:30
    --chart-host= --chart-host$POOLSYNC_CHART_HOSTS --no-cache --no-cache$POOLSYNC_NO_CACHE
  - &live
    --live --context= --kubeconfig= --patch= --patch=report --patch=unowned --patch=all
  - --output= --output/-o --output=text --output=json --output=patch --output=markdown
    --output=github --output=sarif --output:text --prune --exit-code --base= --comment
poolsync check:
  - *help
  - *where
  - *rendering
  - *live
  - --output= --output/-o --output=text --output=json --output=markdown --output=github
    --output=sarif --output:text --strict --base=
poolsync sync:
  - *help
  - *where
  - *rendering
  - *live
  - --output= --output/-o --output=text --output=json --output=markdown --output=github
    --output=sarif --output:text --prune --rollout-timeout= --rollout-timeout:300.0 --commit --push
    --branch= --pull-request
poolsync matrix:
  - *help
  - *where
  - *rendering
  - *live
  - --output= --output/-o --output=text --output=json --output=html --output:text
poolsync explain:
  - *help
  - *where
  - *rendering
  - *live
  - workload= pool= --output= --output/-o --output=text --output=json --output:text
poolsync pools:
  - *help
  - *where
  - PATH= --output= --output/-o --output=text --output=json --output:text
poolsync cost:
  - *help
  - *where
  - *rendering
  - *live
  - --output= --output/-o --output=text --output=json --output=csv --output:text
poolsync schema:
  - *help
  - kind= kind=config kind=pool
poolsync controller:
  - *help
  - *rendering
  - --namespace= --namespace/-n --namespace:poolsync-system --listen= --listen:127.0.0.1:8080
    --serve-matrix --insecure-git --kubeconfig= --context= --rollout-timeout= --rollout-timeout:300
    --lease-duration= --lease-duration:15 --log-level= --log-level=debug --log-level=info
    --log-level=warning --log-level=error --log-level:info
poolsync hook install:
  - *help
  - *where
poolsync hook run:
  - *help
  - *where
  - *rendering
  - remote= remote:origin url= --fleet=
