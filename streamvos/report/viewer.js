// Draws the report's point cloud. Without WebGL the viewer stays hidden, and the stills above it stand in.
(() => {
  const viewer = document.getElementById("viewer");
  const canvas = viewer.querySelector("canvas");
  const gl = canvas.getContext("webgl", { preserveDrawingBuffer: true });
  if (!gl) return;
  viewer.hidden = false;

  const cloud = JSON.parse(document.getElementById("points").textContent);
  const program = gl.createProgram();
  const shaders = {
    [gl.VERTEX_SHADER]: `
      attribute vec3 position, colour;
      uniform mat3 turn;
      uniform vec3 target;
      uniform float range, aspect, dotSize;
      varying vec3 tint;
      void main() {
        vec3 seen = turn * (position - target);
        float depth = range - seen.z;
        gl_Position = vec4(2.4 * seen.x / aspect, 2.4 * seen.y, depth - 0.04 * range, depth);
        gl_PointSize = max(1.5, dotSize / depth);
        tint = colour;
      }`,
    [gl.FRAGMENT_SHADER]: "varying mediump vec3 tint; void main() { gl_FragColor = vec4(tint, 1.0); }",
  };
  for (const [kind, source] of Object.entries(shaders)) {
    const shader = gl.createShader(Number(kind));
    gl.shaderSource(shader, source);
    gl.compileShader(shader);
    gl.attachShader(program, shader);
  }
  gl.linkProgram(program);
  gl.useProgram(program);

  function upload(name, base64, type) {
    const bytes = Uint8Array.from(atob(base64), (letter) => letter.charCodeAt(0));
    const slot = gl.getAttribLocation(program, name);
    gl.bindBuffer(gl.ARRAY_BUFFER, gl.createBuffer());
    gl.bufferData(gl.ARRAY_BUFFER, bytes, gl.STATIC_DRAW);
    gl.enableVertexAttribArray(slot);
    gl.vertexAttribPointer(slot, 3, type, true, 0, 0);
    return bytes.length;
  }
  upload("position", cloud.positions, gl.SHORT);
  const counts = { reef: upload("colour", cloud.colours, gl.UNSIGNED_BYTE) / 3, coral: cloud.coral };
  const view = { yaw: 0, tilt: 0.75, range: 2.2, target: [0, 0, 0], show: "reef" };
  const uniform = (name) => gl.getUniformLocation(program, name);

  function draw() {
    canvas.width = canvas.clientWidth * devicePixelRatio;
    canvas.height = (canvas.width * 9) / 16;
    const [c, s, ct, st] = [Math.cos(view.yaw), Math.sin(view.yaw), Math.cos(view.tilt), Math.sin(view.tilt)];
    gl.viewport(0, 0, canvas.width, canvas.height);
    gl.uniformMatrix3fv(uniform("turn"), false, [c, s * ct, -s * st, -s, c * ct, -c * st, 0, st, ct]);
    gl.uniform3fv(uniform("target"), view.target);
    gl.uniform1f(uniform("range"), view.range);
    gl.uniform1f(uniform("aspect"), 16 / 9);
    gl.uniform1f(uniform("dotSize"), 2.2 * cloud.spacing * canvas.height);
    gl.enable(gl.DEPTH_TEST);
    gl.clearColor(18 / 255, 32 / 255, 43 / 255, 1);
    gl.clear(gl.COLOR_BUFFER_BIT | gl.DEPTH_BUFFER_BIT);
    gl.drawArrays(gl.POINTS, 0, counts[view.show]);
  }

  canvas.addEventListener("pointerdown", (event) => canvas.setPointerCapture(event.pointerId));
  canvas.addEventListener("pointermove", (event) => {
    if (!event.buttons) return;
    const [across, down] = [event.movementX / canvas.clientHeight, event.movementY / canvas.clientHeight];
    if (event.shiftKey) {
      const [c, s] = [Math.cos(view.yaw) * view.range, Math.sin(view.yaw) * view.range];
      view.target[0] -= across * c - down * s;
      view.target[1] += across * s + down * c;
    } else {
      view.yaw += 3 * across;
      view.tilt = Math.min(1.55, Math.max(0, view.tilt - 3 * down));
    }
    draw();
  });
  canvas.addEventListener("wheel", (event) => {
    event.preventDefault();
    view.range = Math.min(8, Math.max(0.01, view.range * Math.exp(event.deltaY / 600)));
    draw();
  });
  const buttons = viewer.querySelectorAll("button");
  for (const button of buttons) {
    button.addEventListener("click", () => {
      view.show = button.dataset.show;
      for (const other of buttons) other.setAttribute("aria-pressed", other === button);
      draw();
    });
  }
  addEventListener("resize", draw);
  draw();
})();
