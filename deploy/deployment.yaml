# Rendered from deploy/chart by `npm run manifests`. Change the chart, and not this file.
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: teardown-controller
  namespace: "teardown-system"
spec:
  # With minAvailable, a single replica would block the drain of its own node.
  maxUnavailable: 1
  # Otherwise an operator that cannot start would block the drain of every node that it is on.
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/name: teardown
---
apiVersion: v1
kind: Service
metadata:
  name: teardown-controller
  namespace: "teardown-system"
  labels:
    app.kubernetes.io/name: teardown
spec:
  selector:
    app.kubernetes.io/name: teardown
  ports:
    - { name: http, port: 8080, targetPort: http }
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: teardown-controller
  namespace: "teardown-system"
spec:
  replicas: 2
  selector:
    matchLabels:
      app.kubernetes.io/name: teardown
  template:
    metadata:
      labels:
        app.kubernetes.io/name: teardown
    spec:
      serviceAccountName: teardown-controller
      terminationGracePeriodSeconds: 30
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
            matchLabels:
              app.kubernetes.io/name: teardown
      containers:
        - name: controller
          image: teardown:0.1.0
          args:
            - controller
            - --listen=0.0.0.0:8080
            - --namespace=$(POD_NAMESPACE)
          env:
            - name: POD_NAMESPACE
              valueFrom:
                fieldRef: { fieldPath: metadata.namespace }
          # AWS_* or OS_* variables.
          envFrom:
            - secretRef: { name: teardown-env, optional: true }
          volumeMounts:
            - { name: openstack, mountPath: /etc/openstack, readOnly: true }
          ports:
            - { name: http, containerPort: 8080 }
          livenessProbe:
            httpGet: { path: /healthz, port: http }
            initialDelaySeconds: 10
            timeoutSeconds: 5
          readinessProbe:
            httpGet: { path: /readyz, port: http }
            timeoutSeconds: 5
          resources:
            limits:
              memory: 1Gi
            requests:
              cpu: 100m
              memory: 256Mi
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
      volumes:
        # clouds.yaml.
        - name: openstack
          secret: { secretName: teardown-openstack, optional: true }
