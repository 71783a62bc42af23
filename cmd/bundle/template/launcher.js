// @ts-check
// Starts the policy pack's executable for this platform.
//
// Pulumi's Node.js language host runs the module "@pulumi/pulumi/cmd/run-policy-pack". package.json exports this file
// under that name, so the pack has no SDK to download or load. The types are JSDoc annotations because
// stripping TypeScript's would double Node.js's start-up time in every preview.
import fs from "node:fs";
import path from "node:path";

const executablesDirectory = path.join(import.meta.dirname, "bin");

/**
 * Returns the path of the executable for this platform. The directories are named GOOS-GOARCH.
 * @returns {string}
 */
function findExecutable() {
  const isWindows = process.platform === "win32";
  const platform = `${isWindows ? "windows" : process.platform}-${process.arch === "x64" ? "amd64" : process.arch}`;
  const executable = path.join(executablesDirectory, platform, isWindows ? "truce-policy.exe" : "truce-policy");
  if (!fs.existsSync(executable)) {
    throw new Error(
      `this policy pack has no executable for ${platform}, only for ${fs.readdirSync(executablesDirectory).join(", ")}; ` +
        "publish a bundle that includes this platform",
    );
  }
  try {
    fs.accessSync(executable, fs.constants.X_OK);
  } catch {
    fs.chmodSync(executable, 0o755); // An archive made on Windows has no execute permission.
  }
  return executable;
}

/**
 * Returns the environment of the executable.
 * @returns {NodeJS.ProcessEnv}
 */
function buildEnvironment() {
  // The language host's proxy checks the CLI's bearer token and then calls the pack without one.
  /** @type {NodeJS.ProcessEnv} */
  const environment = { ...process.env, PULUMI_GRPC_AUTH: "disable" };
  const inventory = path.join(import.meta.dirname, "truce.inventory");
  if (fs.existsSync(inventory)) {
    environment.TRUCE_INVENTORY = inventory;
  }
  return environment;
}

/**
 * Runs the executable as a child process, on platforms without process.execve.
 * @param {string} executable
 * @param {string[]} args
 * @param {NodeJS.ProcessEnv} environment
 * @returns {void}
 */
function spawnExecutable(executable, args, environment) {
  const { spawn } = process.getBuiltinModule("node:child_process");
  for (const signal of /** @type {const} */ (["SIGINT", "SIGTERM"])) {
    process.on(signal, () => child.kill(signal));
  }
  // The executable exits when its stdin pipe closes, so it does not outlive a launcher that is killed.
  const child = spawn(executable, args, { env: environment, stdio: ["pipe", "inherit", "inherit"] });
  child.on("error", reportError);
  child.on("exit", (exitCode) => process.exit(exitCode ?? 1));
}

/**
 * @param {unknown} error
 * @returns {void}
 */
function reportError(error) {
  console.error(`truce: ${error instanceof Error ? error.message : error}`);
  process.exitCode = 1;
}

try {
  const executable = findExecutable();
  const args = process.argv.slice(2, 3); // The engine's address. The host appends the pack's directory.
  if (process.execve && process.platform !== "win32") {
    process.execve(executable, [executable, ...args], buildEnvironment());
  } else {
    spawnExecutable(executable, args, buildEnvironment());
  }
} catch (error) {
  reportError(error);
}
