-- In the place of site.lua inside an image, where the image's own is nobody's business.
return {}
