# Health and metrics are not public. Let your ingress controller pass bodies of 25 MB: many stop at 1 MB.
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: web
spec:
  tls:
    - hosts: [bench.example.com]
      secretName: tls
  rules:
    - host: bench.example.com
      http:
        paths:
          - {path: /webhook, pathType: Exact, backend: {service: {name: web, port: {name: http}}}}
          - {path: /, pathType: Exact, backend: {service: {name: web, port: {name: http}}}}
          - {path: /repos, pathType: Prefix, backend: {service: {name: web, port: {name: http}}}}
          - {path: /api, pathType: Prefix, backend: {service: {name: web, port: {name: http}}}}
          - {path: /pages, pathType: Prefix, backend: {service: {name: web, port: {name: http}}}}
          - {path: /sign-in, pathType: Prefix, backend: {service: {name: web, port: {name: http}}}}
          - {path: /sign-out, pathType: Exact, backend: {service: {name: web, port: {name: http}}}}
