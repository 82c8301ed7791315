{{- /* Helm never upgrades what is under crds/, so the CRD is a template. */}}
{{- if .Values.installCRD }}
{{ .Files.Get "files/crd.yaml" }}
{{- end }}
