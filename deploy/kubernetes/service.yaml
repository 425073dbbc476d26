apiVersion: apps/v1
kind: Deployment
metadata: {name: copyhunt}
spec:
  replicas: 1
  selector:
    matchLabels: {app: copyhunt}
  template:
    metadata:
      labels: {app: copyhunt}
    spec:
      automountServiceAccountToken: false
      securityContext: {runAsNonRoot: true, fsGroup: 10001}
      containers:
        - name: service
          image: copyhunt-service
          ports: [{containerPort: 8000}]
          env:
            - name: COPYHUNT_DATABASE_URL
              valueFrom:
                secretKeyRef: {name: copyhunt, key: database-url}
          resources:
            requests: {cpu: 1, memory: 2Gi}
          readinessProbe:
            tcpSocket: {port: 8000}  # not /healthz: with a full disk, the pages still work
          volumeMounts: [{name: mirrors, mountPath: /data}]
      volumes: [{name: mirrors, emptyDir: {}}]
---
apiVersion: v1
kind: Service
metadata: {name: copyhunt}
spec:
  selector: {app: copyhunt}
  ports: [{port: 8000}]
