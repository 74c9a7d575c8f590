# Edit the image and the two configs, then: kubectl apply -k deploy/kubernetes
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [worker.yml, forwarder.yml, service.yml]
images:
  - name: isowatch
    newName: registry.example.com/isowatch
    newTag: 0.1.0
# The name gets a hash of the content, so a changed setting rolls the pods.
configMapGenerator:
  - name: isowatch
    files: [worker.toml, forwarder.toml]
