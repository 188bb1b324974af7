apiVersion: v1
kind: ServiceAccount
metadata: {name: hami-scheduler}
{{- range list "kube-scheduler" "volume-scheduler" }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: hami-{{ . }}}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "system:{{ . }}"}
subjects: [{kind: ServiceAccount, name: hami-scheduler, namespace: {{ $.Release.Namespace }}}]
{{- end }}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: hami-scheduler}
data:
  config.yaml: |
    apiVersion: kubescheduler.config.k8s.io/v1
    kind: KubeSchedulerConfiguration
    leaderElection: {leaderElect: false}
    profiles: [{schedulerName: {{ quote .Values.schedulerName }}}]
    extenders:
      - urlPrefix: https://127.0.0.1:443
        enableHTTPS: true
        tlsConfig: {insecure: true}
        filterVerb: filter
        bindVerb: bind
        nodeCacheCapable: true
        httpTimeout: 30s
        managedResources:
          {{- range list "gpu" "gpucores" "gpumem" "gpumem-percentage" "priority" }}
          - {name: nvidia.com/{{ . }}, ignoredByScheduler: true}
          {{- end }}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: hami-scheduler}
spec:
  selector:
    matchLabels: {app.kubernetes.io/component: hami-scheduler}
  template:
    metadata:
      labels: {app.kubernetes.io/component: hami-scheduler, hami.io/webhook: ignore}
    spec:
      serviceAccountName: hami-scheduler
      priorityClassName: system-node-critical
      nodeSelector: {{ toJson .Values.scheduler.nodeSelector }}
      tolerations: {{ toJson .Values.scheduler.tolerations }}
      containers:
        - name: kube-scheduler
          image: stand-in
          command: [kube-scheduler, --config=/config/config.yaml]
          volumeMounts: [{name: config, mountPath: /config}]
        - name: extender
          image: stand-in
          args:
            - --scheduler-name={{ .Values.schedulerName }}
            - --gpu-scheduler-policy={{ .Values.scheduler.defaultSchedulerPolicy.gpuSchedulerPolicy }}
          volumeMounts:
            - {name: devices, mountPath: /device-config.yaml, subPath: device-config.yaml}
      volumes:
        - {name: config, configMap: {name: hami-scheduler}}
        - {name: devices, configMap: {name: hami-devices}}
