# The values that decide what a rehearsal does, each with the default of the real chart.
schedulerName: hami-scheduler
global: {gpuHookPath: /usr/local}
devicePlugin:
  deviceSplitCount: 10
  deviceListStrategy: envvar
  libPath: /usr/local/vgpu
  nvidiaNodeSelector: {gpu: "on"}
  runtimeClassName: ""
  tolerations: []
scheduler:
  defaultSchedulerPolicy: {gpuSchedulerPolicy: spread}
  nodeSelector: {}
  tolerations: []
  admissionWebhook:
    failurePolicy: Ignore
    whitelistNamespaces: []
    customURL: {host: 127.0.0.1, port: 31998, path: /webhook}
