# Downloads, analyses and reports. Add replicas when benchwarden_jobs_due stays high.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: worker
spec:
  replicas: 2
  strategy: {type: Recreate} # an old server must not write to data that a new one has upgraded
  selector:
    matchLabels: {app: benchwarden, role: worker}
  template:
    metadata:
      labels: {app: benchwarden, role: worker}
      annotations: {prometheus.io/scrape: "true", prometheus.io/port: "8080"}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      terminationGracePeriodSeconds: 40 # longer than BENCHWARDEN_DRAIN_SECONDS
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: worker
          image: benchwarden
          args: [serve, --role, worker]
          envFrom:
            - configMapRef: {name: settings}
            - secretRef: {name: github-app}
            - secretRef: {name: redis}
            - secretRef: {name: results, optional: true} # BENCHWARDEN_RESULTS_URL and the AWS_ variables
            - secretRef: {name: notify, optional: true} # BENCHWARDEN_NOTIFY_URLS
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
            requests: {cpu: 500m, memory: 1Gi}
            limits: {memory: 5Gi} # two children at their cap of 2 GiB, and their parent
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: downloads, mountPath: /tmp}
      volumes:
        - name: downloads
          emptyDir: {}
