{{- $recent := semverCompare ">=24.6.0" .Chart.Version }}
{{- $hooks := dict "pre-upgrade" .Values.operator.upgradeCRD "pre-delete" (or $recent .Values.operator.cleanupCRD) "post-delete" .Values.nfd.enabled }}
{{- range $hook, $wanted := $hooks }}
{{- if $wanted }}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: gpu-operator-{{ $hook }}
  annotations:
    helm.sh/hook: {{ $hook }}
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
spec:
  template:
    spec:
      restartPolicy: Never
      {{- if ne $hook "post-delete" }}
      tolerations: {{ toJson $.Values.operator.tolerations }}
      {{- end }}
      containers: [{name: hook, image: stand-in}]
{{- end }}
{{- end }}
