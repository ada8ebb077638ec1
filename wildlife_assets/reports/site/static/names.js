// Compares names as people type them: case, accents, punctuation, the order of words and grey/gray do not count.
const Names = (() => {
  const plain = (text) => text.normalize("NFKD").toLowerCase().replace(/(?<=[a-z])\p{M}+|['’]/gu, "").replaceAll("grey", "gray");
  const words = (text) => plain(text).split(/[^\p{L}\p{N}\p{M}]+/u).filter(Boolean);
  const fold = (text) => words(text).join("");

  /** Tells whether each typed word is part of one of the folded names. */
  const match = (typed, names) => words(typed).every((word) => names.some((name) => name.includes(word)));

  return { fold, match };
})();
