current-context: work
contexts: [{name: work, context: {cluster: here, user: me, namespace: team}}]
clusters: [{name: here, cluster: {server: "me:word@cluster.invalid/", certificate-authority: ca.pem}}]
users: [{name: me, user: {token: planted-secret, tokenFile: token}}]
