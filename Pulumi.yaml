name: gpustack
description: Shared GPU capacity with quotas that hold
runtime:
  name: python
  options:
    toolchain: pip
    virtualenv: .venv
stackConfigDir: stacks
plugins:
  providers:
    - {name: gpustack-native, path: stacks/plugin}
config:
  # A resource that missed its provider would go to whichever cluster kubectl points at.
  pulumi:disable-default-providers:
    value: [kubernetes]
