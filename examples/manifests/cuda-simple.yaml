# Four pods that ask for one GPU each, and for nothing else.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: cuda-simple
spec:
  replicas: 4
  selector:
    matchLabels: {app: cuda-simple}
  template:
    metadata:
      labels: {app: cuda-simple}
    spec:
      containers:
        - name: cuda
          image: nvcr.io/nvidia/cuda:12.4.1-base-ubuntu22.04
          command: [sh, -c, nvidia-smi -L && sleep infinity]
          resources:
            limits: {nvidia.com/gpu: 1}
