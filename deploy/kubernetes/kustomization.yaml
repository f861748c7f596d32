# Set the image and the public address here, and the host in ingress.yaml. docs/operating.md has the steps.
#
# Kubernetes replaces web and worker independently. So stop both before you apply a new image:
#   kubectl -n benchwarden scale deployment web worker --replicas 0
#   kubectl -n benchwarden wait pod --for delete --timeout 2m --selector 'role in (web, worker)'
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: benchwarden

resources:
  - web.yaml
  - worker.yaml
  - redis.yaml
  - ingress.yaml

images:
  - name: benchwarden
    newName: registry.example.com/benchwarden
    newTag: 0.1.0

configMapGenerator:
  - name: settings
    literals:
      - BENCHWARDEN_PUBLIC_URL=https://bench.example.com
