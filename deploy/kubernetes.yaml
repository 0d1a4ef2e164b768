# Set `image` to where you pushed it, then:
#   kubectl create secret generic agglo --from-file=tls.crt --from-file=tls.key --from-file=tokens
#   kubectl apply -f deploy/kubernetes.yaml
apiVersion: v1
kind: Service
metadata:
  name: agglo
spec:
  selector:
    app: agglo
  ports:
    - name: grpc
      port: 50051
      targetPort: grpc
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: agglo
spec:
  serviceName: agglo
  replicas: 1 # a job lives on the server that accepted it
  selector:
    matchLabels:
      app: agglo
  template:
    metadata:
      labels:
        app: agglo
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      terminationGracePeriodSeconds: 30
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        fsGroupChangePolicy: OnRootMismatch # or each start opens the jobs' files to the group
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: agglo
          image: agglo:0.3.0
          env:
            - {name: AGGLO_DEVICE, value: cuda} # a broken driver stops the server
            - {name: AGGLO_MAX_STORED_BYTES, value: 50GiB} # for each caller: half of the volume
            - {name: AGGLO_TLS_CERT, value: /run/agglo/tls.crt}
            - {name: AGGLO_TLS_KEY, value: /run/agglo/tls.key}
            - {name: AGGLO_TOKENS_FILE, value: /run/agglo/tokens}
          ports:
            - {name: grpc, containerPort: 50051}
            - {name: health, containerPort: 50052}
          resources:
            requests:
              cpu: "4"
              memory: 32Gi
            limits:
              memory: 32Gi
              nvidia.com/gpu: 1
          startupProbe:
            grpc: {port: 50052}
            periodSeconds: 2
            failureThreshold: 150
          readinessProbe:
            grpc: {port: 50052}
            periodSeconds: 5
            timeoutSeconds: 5
          livenessProbe:
            grpc: {port: 50052}
            periodSeconds: 20
            timeoutSeconds: 10
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - {name: state, mountPath: /var/lib/agglo}
            - {name: secrets, mountPath: /run/agglo, readOnly: true}
      volumes:
        - name: secrets
          secret:
            secretName: agglo
            defaultMode: 0440
  volumeClaimTemplates:
    - metadata:
        name: state
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests:
            storage: 100Gi
