apiVersion: apps/v1
kind: Deployment
metadata: {name: gpu-operator}
spec:
  selector: {matchLabels: {app: gpu-operator}}
  template:
    metadata: {labels: {app: gpu-operator}}
    spec:
      priorityClassName: {{ quote .Values.operator.priorityClassName }}
      tolerations: {{ toJson .Values.operator.tolerations }}
      containers:
        - {name: gpu-operator, image: stand-in, resources: {requests: {cpu: 200m, memory: 100Mi}}}
{{- if .Values.nfd.enabled }}
{{- $nfd := index .Values "node-feature-discovery" }}
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: {{ .Release.Name }}-node-feature-discovery-worker}
spec:
  selector: {matchLabels: {app: nfd-worker}}
  template:
    metadata: {labels: {app: nfd-worker}}
    spec:
      priorityClassName: {{ quote $nfd.priorityClassName }}
      tolerations: {{ toJson $nfd.worker.tolerations }}
      containers: [{name: worker, image: stand-in, command: [nfd-worker]}]
      volumes: [{name: sys, hostPath: {path: /sys}}]
{{- end }}
