FROM node:26-slim AS build
WORKDIR /app
COPY package.json package-lock.json .npmrc ./
RUN npm ci --ignore-scripts
COPY . .
# Packages for Bedrock or Vertex, as listed in docs/claude.md.
ARG CLOUD_PACKAGES=""
RUN npm run build \
  && npm pkg delete devDependencies peerDependencies peerDependenciesMeta \
  && npm install --ignore-scripts $CLOUD_PACKAGES

FROM node:26-slim
COPY --from=build /app/package.json /app/LICENSE /app/
COPY --from=build /app/node_modules /app/node_modules
COPY --from=build /app/dist /app/dist
RUN chmod +x /app/dist/cli/main.js \
  && ln -s /app/dist/cli/main.js /usr/local/bin/nudge \
  && install -d -o node -g node -m 700 /var/lib/nudge
# This moves the default database into the volume. NUDGE_DATABASE would be undone by the blank line in an env file.
ENV XDG_DATA_HOME=/var/lib HOME=/var/lib/nudge NUDGE_HTTP=0.0.0.0:3000 NODE_ENV=production
WORKDIR /var/lib/nudge
VOLUME /var/lib/nudge
# The user `node`, by number, so that Kubernetes can tell that it is not root.
USER 1000:1000
EXPOSE 3000
HEALTHCHECK --interval=30s --timeout=10s --start-period=30s \
  CMD ["node", "-e", "fetch('http://127.0.0.1:3000/readyz').then(({ ok }) => process.exit(ok ? 0 : 1))"]
ENTRYPOINT ["nudge"]
CMD ["serve"]
