export default {
  test: {
    include: ["test/*.test.ts"],
    // These only stop a test that hangs.
    testTimeout: 120_000,
    hookTimeout: 120_000,
    // Node.js loads the built package as it would for a user.
    server: { deps: { external: [/\/dist\//] } },
  },
};
