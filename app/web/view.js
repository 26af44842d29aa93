// The page: it asks for the status every second, and plays each camera that is in view.
// Names come from users and from models, so they only ever go into textContent.

const Source = window.MediaSource ?? window.ManagedMediaSource; // an iPhone has only the second
const MOST_LAG = 0.5; // seconds behind the newest frame, beyond which playback jumps ahead
const USUAL_LAG = 0.12; // beyond which it hurries
const KEPT_SECONDS = 10;

/** One camera's video: fragmented MP4 from a WebSocket, into Media Source Extensions. */
class Player {
  constructor(video, index) {
    Object.assign(this, { video, index, socket: null, buffer: null, waiting: [] });
    video.addEventListener("error", () => this.stop()); // the next status starts it again
    new ResizeObserver(() => this.tellWidth()).observe(video);
  }

  get width() {
    const { clientWidth, clientHeight, videoWidth, videoHeight } = this.video;
    const fitted = videoHeight ? (clientHeight * videoWidth) / videoHeight : clientWidth;
    return Math.round(Math.min(clientWidth, fitted) * Math.min(devicePixelRatio, 2));
  }

  tellWidth() {
    if (this.socket?.readyState === WebSocket.OPEN && this.width) this.socket.send(this.width);
  }

  start() {
    if (this.socket) return;
    const address = new URL(`video/${this.index}?width=${this.width}`, location.href);
    address.protocol = address.protocol.replace("http", "ws");
    const socket = (this.socket = new WebSocket(address));
    socket.binaryType = "arraybuffer";
    socket.onmessage = ({ data }) => this.receive(new Uint8Array(data));
    socket.onclose = () => this.socket === socket && this.stop();
  }

  stop() {
    if (this.socket) this.socket.onmessage = null;
    this.socket?.close();
    this.socket = null;
  }

  receive(bytes) {
    if (String.fromCharCode(...bytes.subarray(4, 8)) === "ftyp") this.restart(bytes);
    this.waiting.push(bytes);
    this.feed();
  }

  /** A header comes first, and again whenever the size changes. */
  restart(header) {
    const at = new TextDecoder("latin1").decode(header).indexOf("avcC") + 5;
    const profile = [...header.subarray(at, at + 3)].map((n) => n.toString(16).padStart(2, "0"));
    const source = new Source();
    Object.assign(this, { source, buffer: null, waiting: [] });
    const open = () => {
      URL.revokeObjectURL(address);
      if (this.source !== source) return;
      this.buffer = source.addSourceBuffer(`video/mp4; codecs="avc1.${profile.join("")}"`);
      this.buffer.mode = "sequence"; // so that frames which were skipped leave no gap
      this.buffer.onupdateend = () => {
        this.keepUp();
        this.feed();
      };
      source.duration = Infinity; // which makes a browser hold back as few frames as it can
      this.feed();
    };
    source.addEventListener("sourceopen", open, { once: true });
    const address = (this.video.src = URL.createObjectURL(source));
  }

  feed() {
    const { buffer, video } = this;
    if (!buffer || buffer.updating || !this.waiting.length) return;
    try {
      if (buffer.buffered.length && buffer.buffered.start(0) < video.currentTime - 2 * KEPT_SECONDS) {
        buffer.remove(0, video.currentTime - KEPT_SECONDS);
      } else {
        buffer.appendBuffer(this.waiting.shift());
      }
    } catch {
      this.stop();
    }
  }

  keepUp() {
    const { video } = this;
    if (!video.buffered.length) return;
    const end = video.buffered.end(video.buffered.length - 1);
    if (end - video.currentTime > MOST_LAG && !video.seeking) video.currentTime = end - USUAL_LAG / 2;
    video.playbackRate = end - video.currentTime > USUAL_LAG ? 1.2 : 1;
    if (video.paused) video.play().catch(() => {}); // tried again with the next frame
  }
}

class Camera {
  constructor(index) {
    this.element = document.querySelector("#camera").content.firstElementChild.cloneNode(true);
    const video = this.part("video");
    video.muted = true;
    this.player = new Player(video, index);
    this.isInView = false;
    video.addEventListener("resize", () => {
      this.element.style.setProperty("--aspect", video.videoWidth / video.videoHeight);
      this.player.tellWidth();
    });
    this.part(".picture").onclick = () => this.element.classList.toggle("enlarged");
    new IntersectionObserver((entries) => {
      this.isInView = entries.at(-1).isIntersecting;
      this.playIfSeen();
    }).observe(this.element);
  }

  part(selector) {
    return this.element.querySelector(selector);
  }

  /** The service encodes only what somebody watches. */
  playIfSeen() {
    const isSeen = this.isInView && !document.hidden && this.element.dataset.state === "online";
    if (isSeen && Source) this.player.start();
    else this.player.stop();
  }

  show({ title, state, fps, dropped, counts }) {
    this.part("h2").textContent = this.part("h2").title = title;
    this.part(".picture").ariaLabel = `Enlarge or shrink ${title}`;
    const drops = dropped ? `, ${dropped.toLocaleString()} dropped` : "";
    this.setState(state, state === "online" ? `${fps.toFixed(fps < 9.95 ? 1 : 0)} fps${drops}` : state);
    this.part(".counts").replaceChildren(...counts.map((count) => element("li", countText(count))));
  }

  setState(state, text = state) {
    this.element.dataset.state = state;
    this.part(".state").textContent = text;
    const unplayable = Source ? "" : "This browser cannot play the video.";
    this.part(".veil").textContent = state === "online" ? unplayable : capitalised(state);
    this.playIfSeen();
  }
}

function element(tag, ...children) {
  const made = document.createElement(tag);
  made.append(...children);
  return made;
}

function capitalised(text) {
  return text[0].toUpperCase() + text.slice(1);
}

function countText(count) {
  const rest = count.kind === "line" ? `${count.out} out` : `${count.in - count.out} inside`;
  return `${count.name}: ${count.in} in, ${rest}`;
}

function eventItem(event, titles) {
  const when = event.clock ? new Date(event.clock).toLocaleTimeString() : `${event.time.toFixed(1)} s`;
  const way = event.direction ? `, ${event.direction}` : "";
  const stay = event.event === "left" ? ` after ${event.seconds.toFixed(1)}\u00a0s` : "";
  const why = event.reason && event.reason !== "exit" ? ` (${event.reason})` : "";
  const text = `${event.label} #${event.track} ${event.event} ${event.name}${way}${stay}${why}`;
  return element("li", element("time", `${when} · ${titles.get(event.source) ?? event.source}`), text);
}

let cameras = [];
let shownEvents = "";

function show(status) {
  if (cameras.length !== status.cameras.length) {
    cameras.forEach((camera) => camera.player.stop());
    cameras = status.cameras.map((_, index) => new Camera(index));
    const grid = document.querySelector("#cameras");
    grid.replaceChildren(...cameras.map((camera) => camera.element));
    grid.style.setProperty("--columns", Math.min(Math.ceil(Math.sqrt(cameras.length)), 5));
  }
  status.cameras.forEach((camera, index) => cameras[index].show(camera));
  const online = status.cameras.filter((camera) => camera.state === "online").length;
  const summary = status.activity ? `${status.activity}…` : `${online} of ${cameras.length} online`;
  document.querySelector("#summary").textContent = summary;

  document.querySelector("aside").hidden = !status.cameras.some((camera) => camera.counts.length);
  document.querySelector("#no-events").hidden = status.events.length > 0;
  if (shownEvents !== (shownEvents = JSON.stringify(status.events))) {
    const titles = new Map(status.cameras.map((camera) => [camera.name, camera.title]));
    const items = status.events.map((event) => eventItem(event, titles));
    document.querySelector("#events").replaceChildren(...items);
  }
}

async function poll() {
  try {
    const response = await fetch("status", { signal: AbortSignal.timeout(5000) });
    if (response.status === 401) location.reload(); // the token has changed
    show(await response.json());
    document.body.classList.remove("lost");
  } catch {
    document.body.classList.add("lost");
    document.querySelector("#summary").textContent = "No connection. Trying again…";
    cameras.forEach((camera) => camera.setState("no connection"));
  }
  setTimeout(poll, 1000);
}

document.addEventListener("visibilitychange", () => cameras.forEach((camera) => camera.playIfSeen()));
document.addEventListener("keydown", ({ key }) => {
  if (key === "Escape") document.querySelector(".enlarged")?.classList.remove("enlarged");
});
poll();
