/**
 * Loaded by every Node program in the sandbox, since Node ignores the proxy variables. A connection to anything
 * but a server inside is tunnelled, and reaches the program through a port that serves it once.
 */
export const NODE_PRELOAD = String.raw`
const net = require("node:net");
const { readFileSync, existsSync } = require("node:fs");
const proxy = process.env.HTTP_PROXY;
const { connect } = net.Socket.prototype;
// The kernel takes milliseconds to list its sockets.
const served = new Set([3128]);

function isServedInside(host, port) {
  if (!/^(127\.[\d.]+|0\.0\.0\.0|::1?|::ffff:127\.[\d.]+|(.*\.)?localhost)$/i.test(host)) return false;
  const listener = new RegExp(":" + port.toString(16).padStart(4, "0") + " 0+:0000 0A ", "i");
  const tables = ["/proc/net/tcp", "/proc/net/tcp6"];
  const lists = (table) => existsSync(table) && listener.test(readFileSync(table, "latin1"));
  if (!served.has(port) && tables.some(lists)) served.add(port);
  return served.has(port);
}

function tunnel(socket, host, port, onConnect) {
  const { username, password, port: proxyPort } = new URL(proxy);
  const target = (net.isIPv6(host) ? "[" + host + "]" : host) + ":" + port;
  const headers = { "proxy-authorization": "Basic " + btoa(username + ":" + password) };
  const refusal = { code: "ECONNREFUSED", syscall: "connect", address: host, port };
  const refuse = () => socket.destroy(Object.assign(new Error("connect ECONNREFUSED " + target), refusal));
  const request = require("node:http").request({
    method: "CONNECT",
    path: target,
    headers,
    createConnection: () => connect.call(new net.Socket({ allowHalfOpen: true }), proxyPort, "127.0.0.1"),
  });
  socket.connecting = true;
  socket.once("close", () => socket.bytesWritten || request.destroy());
  request.on("error", refuse).end();
  request.on("connect", ({ statusCode }, remote, head) => {
    remote.on("error", refuse).unref();
    if (statusCode !== 200 || socket.destroyed) return remote.destroy(new Error());
    const relay = net.createServer({ allowHalfOpen: true }, (local) => {
      relay.close();
      local.unref().write(head);
      require("node:stream").pipeline(local, remote, local, () => {});
    });
    relay.unref().listen({ host: "127.0.0.1", port: 0, exclusive: true }, () => {
      if (!socket.destroyed) connect.call(socket, relay.address().port, "127.0.0.1", onConnect);
    });
  });
  return socket;
}

net.Socket.prototype.connect = function (...args) {
  const [options, onConnect] = Array.isArray(args[0]) ? args[0] : net._normalizeArgs(args);
  const [host, port] = [options.host || "localhost", Number(options.port)];
  const isDirect = !proxy?.startsWith("http://assent:") || options.path || options.lookup || !port || isServedInside(host, port);
  return isDirect ? connect.apply(this, args) : tunnel(this, host, port, onConnect ?? undefined);
};
`;
