{{- $name := include "teardown.name" . }}
{{- if not (regexMatch "^[a-z][a-z0-9-]{0,62}$" $name) }}
{{- fail "The release's name is also a Service's, so it must begin with a letter, have no dot, and have at most 52 characters." }}
{{- end }}
{{- if and .Release.IsInstall .Values.replicas }}
{{- range (lookup "apps/v1" "Deployment" "" "").items }}
{{- $isOperator := eq (dig "spec" "selector" "matchLabels" "app.kubernetes.io/name" "" .) "teardown" }}
{{- $isThisOne := and (eq .metadata.name $name) (eq .metadata.namespace $.Release.Namespace) }}
{{- if and $isOperator .spec.replicas (not $isThisOne) }}
{{- fail (printf "The Deployment %s/%s is already a teardown operator, and two operators would both run every Teardown, each with its own login. Add your values to that one, or remove it first." .metadata.namespace .metadata.name) }}
{{- end }}
{{- end }}
{{- end }}
{{- range .Values.clusters }}
{{- if not (or (has . $.Values.credentials.namespaces) (has "*" $.Values.credentials.namespaces)) }}
{{- fail (printf "A Cluster is deleted only with its own login. Add %s to credentials.namespaces." .) }}
{{- end }}
{{- end }}
{{- with .Values.credentials }}
{{- if and (or .endpoints .capaNamespace .identityNamespaces) (not .namespaces) }}
{{- fail "The values under credentials apply only to a cluster's own Secret. Set credentials.namespaces too." }}
{{- end }}
{{- end }}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ $name }}
  namespace: {{ quote .Release.Namespace }}
spec:
  replicas: {{ .Values.replicas }}
  selector:
    matchLabels: {{- include "teardown.labels" . | nindent 6 }}
  template:
    metadata:
      labels: {{- include "teardown.labels" . | nindent 8 }}
      {{- with .Values.config }}
      annotations:
        checksum/config: {{ toYaml . | sha256sum | quote }}
      {{- end }}
    spec:
      serviceAccountName: {{ $name }}
      terminationGracePeriodSeconds: 30
      {{- with .Values.priorityClassName }}
      priorityClassName: {{ quote . }}
      {{- end }}
      {{- with .Values.nodeSelector }}
      nodeSelector: {{- toYaml . | nindent 8 }}
      {{- end }}
      {{- with .Values.tolerations }}
      tolerations: {{- toYaml . | nindent 8 }}
      {{- end }}
      {{- with .Values.image.pullSecrets }}
      imagePullSecrets:
        {{- range . }}
        - name: {{ quote . }}
        {{- end }}
      {{- end }}
      securityContext:
        # The image names its user by number. OpenShift assigns another.
        runAsNonRoot: true
        seccompProfile: { type: RuntimeDefault }
      # The operator may be deleting the very machine that it runs on.
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {{- include "teardown.labels" . | nindent 14 }}
      containers:
        - name: controller
          image: {{ .Values.image.repository }}:{{ .Values.image.tag | default .Chart.AppVersion }}
          args:
            - controller
            - --listen=0.0.0.0:8080
            - --namespace=$(POD_NAMESPACE)
            {{- with .Values }}
            {{- $lists := dict "allow" .allow "permit" .permit "machines" .machines "clusters" .clusters "credentials-from" .credentials.namespaces "allow-endpoint" .credentials.endpoints }}
            {{- range $flag, $values := $lists }}
            {{- range $values }}
            - {{ printf "--%s=%s" $flag . | quote }}
            {{- end }}
            {{- end }}
            {{- with .credentials.capaNamespace }}
            - --capa-namespace={{ . }}
            {{- end }}
            {{- if .requireApproval }}
            - --require-approval
            {{- end }}
            {{- if .config }}
            - --config=/etc/teardown/config.yaml
            {{- end }}
            {{- if gt (int .shards) 1 }}
            - --shards={{ .shards }}
            {{- end }}
            {{- if ne .sweep.mode "none" }}
            - {{ eq .sweep.mode "delete" | ternary "--sweep-delete" "--sweep" }}
            - --sweep-interval={{ .sweep.interval }}
            - --sweep-limit={{ int .sweep.limit }}
            - --stale-after={{ .sweep.staleAfter }}
            {{- end }}
            {{- range .extraArgs }}
            - {{ quote . }}
            {{- end }}
            {{- end }}
          env:
            - name: POD_NAMESPACE
              valueFrom:
                fieldRef: { fieldPath: metadata.namespace }
            {{- with .Values.extraEnv }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
          # AWS_* or OS_* variables.
          envFrom:
            - secretRef: { name: teardown-env, optional: true }
          volumeMounts:
            - { name: openstack, mountPath: /etc/openstack, readOnly: true }
            {{- if .Values.config }}
            - { name: config, mountPath: /etc/teardown, readOnly: true }
            {{- end }}
          ports:
            - { name: http, containerPort: 8080 }
          livenessProbe:
            httpGet: { path: /healthz, port: http }
            initialDelaySeconds: 10
            timeoutSeconds: 5
          readinessProbe:
            httpGet: { path: /readyz, port: http }
            timeoutSeconds: 5
          resources: {{- toYaml .Values.resources | nindent 12 }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
      volumes:
        # clouds.yaml.
        - name: openstack
          secret: { secretName: teardown-openstack, optional: true }
        {{- if .Values.config }}
        - name: config
          configMap: { name: {{ $name }} }
        {{- end }}
{{- with .Values.config }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ $name }}
  namespace: {{ quote $.Release.Namespace }}
data:
  config.yaml: {{ toYaml . | quote }}
{{- end }}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ $name }}
  namespace: {{ quote .Release.Namespace }}
  labels: {{- include "teardown.labels" . | nindent 4 }}
spec:
  selector: {{- include "teardown.labels" . | nindent 4 }}
  ports:
    - { name: http, port: 8080, targetPort: http }
{{- if .Values.disruptionBudget.enabled }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: {{ $name }}
  namespace: {{ quote .Release.Namespace }}
spec:
  # With minAvailable, a single replica would block the drain of its own node.
  maxUnavailable: 1
  {{- if semverCompare ">=1.27.0-0" .Capabilities.KubeVersion.Version }}
  # Otherwise an operator that cannot start would block the drain of every node that it is on.
  unhealthyPodEvictionPolicy: AlwaysAllow
  {{- end }}
  selector:
    matchLabels: {{- include "teardown.labels" . | nindent 6 }}
{{- end }}
