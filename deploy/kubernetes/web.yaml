# Receives webhooks and serves pages. Two replicas, so that one answers when a node fails.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
spec:
  replicas: 2
  strategy: {type: Recreate} # an old server must not write to data that a new one has upgraded
  selector:
    matchLabels: {app: benchwarden, role: web}
  template:
    metadata:
      labels: {app: benchwarden, role: web}
      annotations: {prometheus.io/scrape: "true", prometheus.io/port: "8080"}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      terminationGracePeriodSeconds: 40 # longer than BENCHWARDEN_DRAIN_SECONDS
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: web
          image: benchwarden
          args: [serve, --role, web]
          envFrom:
            - configMapRef: {name: settings}
            - secretRef: {name: github-app}
            - secretRef: {name: redis}
            - secretRef: {name: results, optional: true} # BENCHWARDEN_RESULTS_URL and the AWS_ variables
          ports:
            - {name: http, containerPort: 8080}
          startupProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 2
            failureThreshold: 60
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            timeoutSeconds: 5
          resources:
            requests: {cpu: 100m, memory: 256Mi}
            limits: {memory: 1Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          lifecycle:
            preStop:
              exec:
                command: [sleep, "5"] # until the ingress has stopped sending here
---
apiVersion: v1
kind: Service
metadata:
  name: web
spec:
  selector: {app: benchwarden, role: web}
  ports:
    - {name: http, port: 80, targetPort: http}
