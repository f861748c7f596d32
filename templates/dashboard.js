// After Back, a browser puts into a form what was last typed there, though the page shows what the server was asked.
addEventListener("pageshow", () => document.querySelectorAll("form.asked").forEach((form) => form.reset()));
