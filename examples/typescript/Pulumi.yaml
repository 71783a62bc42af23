name: typescript-example
description: Attachments named by their index in a loop. Deploy it with `truce run -- pulumi up`
main: index.ts
runtime:
  name: nodejs
  options:
    typescript: false # Node.js runs TypeScript itself.
