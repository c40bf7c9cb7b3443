from docs.generator.pages import generated_files

for path, text in generated_files():
    if not path.exists() or path.read_text(encoding="utf-8") != text:
        path.write_text(text, encoding="utf-8", newline="\n")
        print(f"Rewrote {path}")
