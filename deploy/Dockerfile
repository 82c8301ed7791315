# From the root of the repository: docker build -f deploy/Dockerfile -t teardown .
FROM node:22-slim AS build
WORKDIR /app
COPY package.json package-lock.json .npmrc tsconfig.json ./
RUN npm ci --ignore-scripts
COPY src src
COPY providers providers
COPY sandbox sandbox
COPY scripts/inline-dagre.ts scripts/
RUN npm run build && npm prune --omit=dev --ignore-scripts

FROM node:22-slim
WORKDIR /app
COPY --from=build /app/package.json ./
COPY --from=build /app/node_modules node_modules
COPY --from=build /app/dist dist
# A number, so that the kubelet can check runAsNonRoot.
USER 1000:1000
ENTRYPOINT ["node", "/app/dist/src/cli/bin.js"]
CMD ["controller"]
